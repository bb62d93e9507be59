import pytest

from halluguard.language import is_foreign


@pytest.mark.parametrize(
    "text",
    [
        "",
        "1962",
        "Lyon",
        "Tendai Mwangi",
        "Gabriel García Márquez",
        "It is 410 m long.",
        "Paris is in Peru.",
        "Born in 1950.",
        "He died in 1950",
        "Oslo: Norway",
        "Take 5 mg daily.",
        "Leonardo da Vinci",
        "Ludwig van Beethoven",
        "Rio de Janeiro is in Brazil.",
        "São Paulo is a city in Brazil.",
        "Tokyo (東京) is the capital of Japan.",
        "Temperature: 21 degrees",
        "Price: 40 euros per person",
        "about 40 km",
        "2 tbsp olive oil",
        "photosynthesis",
        "carbon dioxide",
    ],
)
def test_english_and_bare_names_are_not_foreign(text):
    assert not is_foreign(text)


@pytest.mark.parametrize(
    "text",
    [
        "富士山は日本にある。",
        "Москва стоит на реке.",
        "Die Brücke wurde 1962 eröffnet.",
        "Berlin ist die Hauptstadt von Deutschland.",
        "Le pont a ouvert en 1962.",
        "Madrid es la capital de España.",
        "¿Cuántos años has vivido en Madrid?",
        "De brug is in 1962 geopend.",
        "Wil je koffie of thee bij het ontbijt?",
        "Hvor meget koster det for to personer?",
        "Daraja hili lilifunguliwa mwaka jana.",
    ],
)
def test_other_languages_are_foreign(text):
    assert is_foreign(text)
