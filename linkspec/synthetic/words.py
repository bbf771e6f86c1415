"""The familiar words at the head of each vocabulary, commonest first, and sounds for the invented tail."""

from typing import NamedTuple

# Given names by the birth year at which they were most in fashion. Nicknames follow a colon.
WOMEN = {
    1935: """Margaret:Maggie,Peggy Mary:Molly Jean Joan Dorothy:Dot Barbara:Babs Sheila Doreen Betty Audrey
        Joyce Irene Brenda Edith:Edie Beryl Marjorie:Marge Ann:Annie Kathleen:Kath Eileen Norma""",
    1955: """Susan:Sue,Susie Linda:Lin Christine:Chris Patricia:Pat,Trish Elizabeth:Liz,Beth,Betty Janet:Jan
        Carol Anne:Annie Pamela:Pam Jacqueline:Jackie Sandra:Sandy Gillian:Gill Diane:Di Judith:Judy Maria
        Wendy Valerie:Val Lesley Marion Lynn""",
    1970: """Sarah:Sally Julie Karen Deborah:Debbie,Deb Helen Tracey Nicola:Nicky Amanda:Mandy Alison:Ali
        Catherine:Cathy,Kate Michelle:Shelley Joanne:Jo Lisa Sharon Jane Donna Caroline:Carrie Dawn Paula
        Tracy""",
    1988: """Laura Emma Rebecca:Becky Claire Samantha:Sam Jennifer:Jenny,Jen Victoria:Vicky Rachel Amy
        Katherine:Kate,Katie Gemma Stephanie:Steph Natalie:Nat Kimberley:Kim Danielle:Dani Lauren Anna
        Clare Sara Alexandra:Alex""",
    2003: """Emily Jessica:Jess Chloe Sophie Hannah Charlotte:Lottie Megan:Meg Lucy Abigail:Abby Ella Grace
        Eleanor:Ellie Holly Molly Georgia Bethany:Beth Erin Zoe Caitlin Madeleine:Maddie""",
    2018: """Olivia:Liv Amelia:Millie Isla Ava Isabella:Bella,Izzy Mia Lily Sophia Freya Ivy Florence:Flo
        Evelyn:Evie Poppy Sofia Matilda:Tilly Alice Ruby Willow Isabelle:Izzy Phoebe""",
}
MEN = {
    1935: """John:Jack,Johnny William:Bill,Will Ronald:Ron Kenneth:Ken George Brian Frederick:Fred Derek
        Raymond:Ray Albert:Bert Donald:Don Dennis Stanley:Stan Leonard:Len Roy Norman Harold:Harry Eric
        Francis:Frank Walter:Wally""",
    1955: """David:Dave Michael:Mike,Mick Peter:Pete Robert:Bob,Rob Stephen:Steve Alan Anthony:Tony Graham
        Philip:Phil Keith Colin Geoffrey:Geoff Terence:Terry Barry Malcolm Patrick:Pat,Paddy Roger Trevor
        Jeffrey:Jeff Allan""",
    1970: """Paul Andrew:Andy Mark Richard:Rich,Dick Ian Simon Steven:Steve Kevin:Kev Martin Gary Darren
        Timothy:Tim Neil Jason Nicholas:Nick Stuart Lee Gregory:Greg Sean Stewart""",
    1988: """James:Jim,Jamie Christopher:Chris Daniel:Dan,Danny Matthew:Matt Adam Jonathan:Jon Craig Ryan
        Benjamin:Ben Scott Alexander:Alex,Sandy Luke Jamie Dean Shaun Ashley:Ash Aaron Ross Phillip:Phil
        Marc""",
    2003: """Thomas:Tom,Tommy Jack Joshua:Josh Samuel:Sam Joseph:Joe Callum Lewis Liam Jordan Connor
        Jacob:Jake Nathan:Nate Cameron:Cam Kieran Edward:Ed,Ted Ethan Owen Dylan Louis Zachary:Zach""",
    2018: """Oliver:Ollie Noah Harry Leo Arthur:Art Oscar Charles:Charlie Henry:Harry Theodore:Theo,Teddy
        Alfred:Alfie Archie Finley:Finn Lucas Isaac Mason Max Sebastian:Seb Logan Elijah:Eli Finlay""",
}

SURNAMES = """Smith Jones Taylor Brown Williams Wilson Johnson Davies Robinson Wright Thompson Evans Walker
    White Roberts Green Hall Wood Jackson Clarke Thomas Lewis Harris Martin Cooper King Lee Baker Harrison
    Morgan Allen James Scott Phillips Watson Davis Parker Price Bennett Young Griffiths Mitchell Kelly Cook
    Carter Richardson Bailey Collins Bell Shaw Murphy Miller Cox Richards Clark Marshall Anderson Simpson
    Ellis Adams Wilkinson Foster Chapman Powell Webb Rogers Gray Mason Hunt Campbell Matthews Owen Palmer
    Holmes Mills Barnes Knight Lloyd Butler Russell Barker Fisher Stevens Jenkins Murray Dixon Harvey Graham
    O'Brien McDonald MacDonald Stewart Reid Read Thomson Johnston O'Connor Pearce Pierce Stephens Browne
    Grey O'Neill McCarthy Fraser Robertson Hughes Edwards Turner Hill Moore Ward Morris"""

STREETS = """High Station Church Park Main Victoria Green Mill Manor School Queen King North West Chapel New
    Grange Spring Orchard Meadow Bridge Castle Market Albert Oak Willow Hill Forest River Garden"""
STREET_KINDS = {
    "Road": "Rd",
    "Street": "St",
    "Close": "Cl",
    "Avenue": "Ave",
    "Lane": "Ln",
    "Drive": "Dr",
    "Crescent": "Cres",
    "Place": "Pl",
}
TOWN_ENDINGS = "ton ford bury ham field wick mouth bridge by chester stead port"


class Community(NamedTuple):
    """People who share a stock of names, and tend to live near each other."""

    share: float
    surnames: int
    """How many to invent."""
    flatness: float
    """The larger this is, the less its few commonest surnames dominate."""
    onsets: str
    vowels: str
    codas: str
    family_endings: str
    female_endings: str
    male_endings: str


# The first is the majority, which has the familiar names above. A hyphen stands for no letters.
COMMUNITIES = (
    Community(
        0.82,
        120_000,
        18,
        "b br c ch cl cr d f fl g gr h h j k l m m n p pr r s sh st t th tr w wh",
        "a a e e i i o o u ea ai oo",
        "- - - l ll n r s t ck d m rd nd",
        "- - s son ton ley er ford man well wood ham by ett ing field worth",
        "a ie elle ine een ia lyn ette",
        "- an on er in ald ey ric",
    ),
    Community(
        0.06,
        6_000,
        3,
        "b bh ch d dh g h j k kh m n p pr r s sh t v",
        "a a a i u e ee",
        "- - - n r l m",
        "el ar al ani wal ra an pta",
        "a ita ya ika ini",
        "esh it av an deep",
    ),
    Community(
        0.05,
        20_000,
        25,
        "b cz d g gr j k kr l m n p r s st sz w z",
        "a e i o o u y",
        "- - l r n s w",
        "ski ska ak czyk ek ov ova ich",
        "a ena ka ia",
        "ek usz an slav",
    ),
    Community(
        0.04,
        10_000,
        8,
        "- b ch d f k kw l m n ny s t w y",
        "a a e i o o u",
        "- - - - n m",
        "o a we ola embe si u ye",
        "a ka mi we",
        "u o di le",
    ),
    Community(
        0.03,
        600,
        1.5,
        "ch d f h j k l m ng p q s t tr w x y zh",
        "a e i o u ia ua",
        "- - n ng",
        "- - - n",
        "- i mei",
        "- o wei",
    ),
)
