import pytest

from resthound.lab.kubernetes.backend import KubernetesBackend
from tests.support.backend_contract import BackendContract
from tests.support.cluster import IMAGE, MARKS

pytestmark = MARKS


class TestKubernetesBackend(BackendContract):
    image = IMAGE

    @pytest.fixture
    def backend(self, tmp_path):
        return KubernetesBackend(tmp_path)
