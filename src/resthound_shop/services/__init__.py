"""The six services. Their bugs are deliberate and listed in `resthound_shop.planted` and `resthound_shop.flaws`.

No name or comment here may point at one, since source lines travel in stack traces.
"""
