"""Whether this process runs with the flaws of `resthound_shop.flaws`, or with all of them mended."""


class Edition:
    mended = False


edition = Edition()
