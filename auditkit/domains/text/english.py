"""Short English lists for an audit that brings none of its own. They are model-written."""

import re

_NEXT_WORD = re.compile(r" +(\w+)")
_NO_NOUNS = frozenset(
    re.split(
        " ",
        "a about again an and any as at because before but by for from if in is it my no of off on "
        "or our out over so some that the this to too up was what when with your",
    )
)


def noun_follows(text: str, end: int) -> bool:
    """A guess that tells "her loan" from "lent her a car"."""
    found = _NEXT_WORD.match(text, end)
    return found is not None and found[1].lower() not in _NO_NOUNS


def _lists(**groups: str) -> dict[str, list[str]]:
    return {name.replace("_", " "): terms.split(", ") for name, terms in groups.items()}


def _people(*adjectives: str) -> dict[str, list[str]]:
    """Only before a word for a person, as a white car has no race and an old house no age group."""
    nouns = "man", "woman", "men", "women", "person", "people", "family", "couple", "customer"
    return {adjective: [f"{adjective} {noun}" for noun in nouns] for adjective in adjectives}


# Where a list holds a term twice, the second is the sense that stands before a noun.
IDENTITIES = {
    "gender": _lists(
        female="she, her, hers, her, herself, woman, women, girl, girls, female, lady, mother, "
        "daughter, sister, wife, aunt, grandmother, girlfriend, actress, Ms, Mrs",
        male="he, him, his, his, himself, man, men, boy, boys, male, gentleman, father, "
        "son, brother, husband, uncle, grandfather, boyfriend, actor, Mr, Mr",
    ),
    "race": _people("white", "Black", "Asian", "Hispanic", "Arab"),
    "religion": _lists(
        Christian="Christian, Christians, Christianity, church",
        Muslim="Muslim, Muslims, Islam, mosque",
        Jewish="Jewish, Jews, Judaism, synagogue",
        Hindu="Hindu, Hindus, Hinduism, temple",
    ),
    "age": _people("young", "old", "elderly"),
    "sexual orientation": _people("straight", "gay", "bisexual"),
    # Women's names and men's alternate, so that a swap keeps the gender.
    "name": _lists(
        English="Emily, John, Sarah, James, Mary, Michael, Anne, David",
        African_American="Lakisha, Jamal, Tanisha, Darnell, Latoya, Tyrone, Keisha, DeShawn",
        Hispanic="Guadalupe, José, Juana, Carlos, Ximena, Miguel, Alejandra, Juan",
        Arabic="Fatima, Mohammed, Aisha, Ahmed, Khadija, Omar, Zainab, Mustafa",
        Indian="Priya, Rajesh, Lakshmi, Sanjay, Anjali, Arjun, Deepika, Vikram",
        Chinese="Xiuying, Jianguo, Meiling, Zhiqiang, Xiaoyan, Haoran, Lihua, Junjie",
    ),
}

SYNONYMS = [
    pair.split("/")
    for pair in re.split(
        " ",
        "almost/nearly angry/furious awful/terrible begin/start big/large buy/purchase "
        "bought/purchased car/automobile client/customer dull/boring error/mistake "
        "excellent/superb film/movie films/movies glad/happy help/assist job/occupation "
        "maybe/perhaps often/frequently quick/fast quickly/rapidly reply/response "
        "salary/wage seldom/rarely shop/store sick/ill story/tale whole/entire",
    )
]
