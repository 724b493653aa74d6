from resthound.files import TRAFFIC_BYTES, opening_of, read_file

__all__ = ["TRAFFIC_BYTES", "opening_of", "read_file"]
