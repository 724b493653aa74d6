from resthound.spec.names import Words, head_noun, is_plural, singular, words, words_in

__all__ = ["Words", "head_noun", "is_plural", "singular", "words", "words_in"]
