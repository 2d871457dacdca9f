import itertools

from shmobster.core.ids import ALPHABET, LENGTH, spell


def test_no_wrong_or_swapped_character_turns_one_id_into_another():
    def is_an_id(text):
        return spell([ALPHABET.index(character) for character in text[:-1]]) == text

    for digits in itertools.product((0, 7, 30), repeat=LENGTH - 1):
        real = spell(digits)
        wrong = {real[:at] + other + real[at + 1 :] for at in range(LENGTH) for other in ALPHABET}
        swapped = {real[:at] + real[at + 1] + real[at] + real[at + 2 :] for at in range(LENGTH - 1)}
        assert [text for text in wrong | swapped if is_an_id(text)] == [real]
