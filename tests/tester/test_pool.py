import json

import pytest

from resthound.model.http import Exchange, Request, Response
from resthound.tester.composer import Wish
from resthound.tester.drafts import Done
from tests.support.campaigns import campaign_of
from tests.support.library import library


@pytest.mark.parametrize(("listed_at", "ours"), [(10.1, True), (5.0, False)])
def test_a_resource_is_ours_even_if_a_list_showed_it_while_it_was_being_made(listed_at, ours):
    campaign, shelf = campaign_of(library()), {"id": 7001, "name": "new"}
    for number, key, status, body, started in (
        (2, "GET /shelves", 200, [shelf], listed_at),
        (1, "POST /shelves", 201, shelf, 10.0),
    ):
        draft = campaign.composer.compose(campaign.routes[key], Wish())
        response = Response(status, (), json.dumps(body).encode())
        campaign.pool.learn(Done(draft, Exchange(number, Request(key.split()[0], b"/shelves"), response, started, 1.0)))
    assert len(campaign.pool.created) == ours
