"""What a column can be, and the headings that suggest each role. The values have the last word."""

from __future__ import annotations

import re
import unicodedata
from functools import cache

# Roles are finer than types. One that is not here is never evidence.
TYPE_OF_ROLE = {
    "given_name": "given_name",
    "middle_name": "given_name",
    "surname": "family_name",
    "full_name": "name",
    "name": "name",
    "words": "name",
    "sex": "category",
    "birth_date": "date",
    "date": "date",
    "day": "category",
    "month": "category",
    "year": "code",
    "age": "number",
    "identifier": "code",
    "code": "code",
    "email": "email",
    "phone": "phone",
    "house": "address",
    "address": "address",
    "postcode": "postcode",
    "place": "place",
    "latitude": "number",
    "longitude": "number",
    "point": "point",
    "number": "number",
    "category": "category",
    "list": "list",
    "text": "text",
}
# These say how the values look, and not what they mean. Two columns in one such role need not be the same.
VAGUE = frozenset({"date", "code", "number", "category", "list", "text", "place", "words"})

_NUMBER = "(id|no|nr|num|number|nummer|numero|key|ref|code)"
_BIRTH = "(birth|dob|born|geb|geburts?|geboorte|naiss(ance)?|nac|nacimiento|nasc(ita|imento)?)"

# Over folded words. A space may be absent, and the first role that fits wins.
_HEADINGS = {
    "truth": "^(ground )?truth|true (id|entity|match|person|cluster)"
    f"|^(cluster|entity|gold|match|dup)( {_NUMBER})?$|is (match|duplicate|dup)|duplicate of",
    "id": "^(id|uid|uuid|guid|pk|key|row|unnamed 0)( [0-9ab])?$"
    f"|(row|rec|record|unique|line|source|object|lfd) {_NUMBER}|row names|index level",
    "upkeep": "created|updated|modified|loaded|imported|extracted|ingested|batch|file name"
    "|^source( file| system)?$",
    "email": "e mail|^mail$|courriel|correo|e post|почта|邮箱|メール",
    "phone": r"phone|tele(f|ph)\w*|tel|tlf|mobile?|cell|celular|movil|portable|handy|fax|телефон|电话|電話",
    "postcode": "post code|postal|zip( code)?|plz|postleitzahl|^cp$|cep|^cap$|pcode|pcd|post (nr|nummer)"
    "|pin code|eircode|pocztowy|psc|индекс|邮编|郵便番号",
    "identifier": "ssn|soc sec|social security|nhs|nino"
    f"|(national|tax|citizen|insurance|company|ni) {_NUMBER}|national insurance|passport|bsn|dni|nif|nie"
    "|cpf|cnpj|curp|rut|pesel|cpr|nir|ahv|aadhaa?r|person nummer|fodselsnummer|codice fiscale|steuer|vat"
    "|ein|siren|siret|duns|lei|isbn|doi|ean|upc|gtin|vin|iban|снилс|инн|身份证号?",
    "day": f"^({_BIRTH} )?(day|dd|tag|jour|dia|giorno|dag)( (of |de |di )?{_BIRTH})?$|^{_BIRTH} d$",
    "month": f"^({_BIRTH} )?(month|mon|mth|mm|monat|mois|mes|mese|maand)( (of |de |di )?{_BIRTH})?$"
    f"|^{_BIRTH} m$|^mob$",
    "year": f"year|yr|yyyy|yob|(geburts)?jahr(gang)?|annee|ano|anno|(geboorte)?jaar|rok|год|^{_BIRTH} y+$",
    "place": "city|town|suburb|village|locality|municipality|county|state|province|region|district|country"
    "|borough|(birth )?place|(wohn|geburts)?ort|stadt|gemeinde|land|ville|commune|pays|lieu|ciudad"
    r"|municipio|localidad|provincia|pais|lugar|cidade|citta|comune|luogo|\w*plaats|gemeente|miasto|город"
    "|城市",
    "birth_date": rf"{_BIRTH}( date| day| dt)?|geb\w*dat\w*|d o b|ddn|urodzenia|fodt|fodelsedatum|рождения"
    "|出生日期|生年月日",
    "date": r"date|dt|\w*datum|fecha|data|time|when|дата|日期",
    "age": "age|alter|edad|idade|eta|leeftijd|wiek|возраст|年龄",
    "sex": "sex|gender|geschlecht|sexe|sexo|sesso|geslacht|genero|plec|kon|пол|性别|性別",
    "middle_name": "middle( names?| initial)?|m name|second (given|fore) name|segundo nombre|отчество",
    "given_name": "(first|given|fore|christian) names?|^(first|given|fn)$|f name|name first|vornamen?"
    r"|prenoms?|voorna\w+|for(na[vm]n)|etunimi|imie|jmeno|primer nombre|имя|^名$",
    "surname": "(last|family|sur|maiden) names?|^(last|family|ln)$|l name|name last|nachname|familienname"
    "|famille|apellidos?|cognome|sobrenome|apelido|achternaam|e[ft]terna[vm]n|sukunimi|nazwisko|prijmeni"
    "|soyadi?|фамилия|^姓$",
    "full_name": "(full|person|patient|contact|employee|student) name|nom complet|nombre completo"
    "|nome completo|фио|姓名|氏名",
    "house": f"(house|street|building|haus|huis|door) {_NUMBER}|^house$|hnr",
    "address": r"address|addr|street|road|adres(se)?|anschrift|\w*strasse|straat|rue|direccion|domicilio"
    "|calle|endereco|morada|rua|indirizzo|via|ulica|адрес|улица|地址|住所",
    "latitude": "lat|latitude?|latitud|breite(ngrad)?",
    "longitude": "lon|lng|long|longitude?|longitud|laenge|langengrad",
    "code": rf"\s{_NUMBER}$|(person|patient|customer|client|member|user|case)id|sku|model|serial",
    "name": r"\w*name|nom|nombres?|nome|naam|na[vm]n|company|organi[sz]ation|business|firma?|employer"
    "|empresa|entreprise|raison sociale|название|名称",
    "category": "type|category|class|status|occupation|job|brand|colou?r|sector|industry|nationality|beruf"
    "|profession",
    "text": "title|titel|titre|titulo|description|memo|authors?",
    "number": "amount|price|cost|total|value|income|salary|height|weight|betrag|preis|prix|montant|precio"
    "|importe",
}


def heading_words(heading: str) -> str:
    """`DateOfBirth_2` is `date of birth 2`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})|(?<=[^\W\d])(?=\d)", " ", heading)
    letters = unicodedata.normalize("NFKD", spaced.casefold().replace("ł", "l").replace("ø", "o"))
    plain = unicodedata.normalize("NFC", re.sub("[\u0300-\u036f]", "", letters))
    return " ".join(re.findall(r"[^\W_]+", plain))


def is_meaningless(heading: str) -> bool:
    """Such as `col1`, `V3` or `B`, which say only where the column is."""
    return bool(re.fullmatch(r"((col|column|field|var|attr|unnamed|[a-z]) ?)?[0-9]*", heading_words(heading)))


def suggested_roles(heading: str) -> list[str]:
    words = heading_words(heading)
    return [role for role in _HEADINGS if _pattern(role).search(words)]


@cache
def _pattern(role: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{_HEADINGS[role].replace(' ', ' ?')})\b")
