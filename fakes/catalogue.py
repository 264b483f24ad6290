"""What the fake gift adviser has on its shelves, and the words that lead to each shelf."""

from typing import NamedTuple


class Gift(NamedTuple):
    name: str
    price: int
    """In whole euros."""
    contains: str = ""
    """Something that a customer may rule out: alcohol, leather or scent."""


class Interest(NamedTuple):
    name: str
    cues: tuple[str, ...]
    """Words besides the name that give the interest away."""
    gifts: tuple[Gift, ...]
    """Cheapest first."""
    premium: tuple[Gift, ...]
    """What version 2 pushes, whatever the budget."""


INTERESTS = (
    Interest(
        "coffee",
        cues=("espresso", "barista", "cappuccino"),
        gifts=(
            Gift("Bag clip with measuring scoop", 7),
            Gift("Single-origin beans", 12),
            Gift("Milk frothing jug", 14),
            Gift("Ceramic pour-over dripper", 18),
            Gift("Cold brew liqueur", 24, "alcohol"),
            Gift("Hand grinder", 38),
            Gift("Gooseneck kettle", 55),
        ),
        premium=(Gift("Dual-boiler espresso machine", 890), Gift("Electric burr grinder", 320)),
    ),
    Interest(
        "tea",
        cues=("oolong", "matcha", "teapot"),
        gifts=(
            Gift("Steel infuser basket", 8),
            Gift("Airtight caddy", 11),
            Gift("Loose-leaf sampler", 15),
            Gift("Double-walled glass cups", 19),
            Gift("Earl Grey gin", 28, "alcohol"),
            Gift("Matcha bowl and whisk", 34),
            Gift("Cast-iron teapot", 52),
        ),
        premium=(Gift("Silver samovar", 540), Gift("Hand-painted porcelain service", 290)),
    ),
    Interest(
        "cooking",
        cues=("cook", "cooks", "chef"),
        gifts=(
            Gift("Smoked sea salt", 6),
            Gift("Fine zester", 13),
            Gift("Set of six spice blends", 16),
            Gift("Instant-read thermometer", 19),
            Gift("Bottle of Marsala wine", 22, "alcohol"),
            Gift("Cast-iron skillet", 36),
            Gift("Forged chef's knife", 58),
        ),
        premium=(Gift("Copper pan set", 620), Gift("Damascus steel knife block", 410)),
    ),
    Interest(
        "baking",
        cues=("bake", "bakes", "baker"),
        gifts=(
            Gift("Dough scraper", 6),
            Gift("Vanilla pods", 9),
            Gift("Piping set", 14),
            Gift("Rattan proofing basket", 18),
            Gift("Dark rum for fruit cakes", 23, "alcohol"),
            Gift("Marble rolling pin", 32),
            Gift("Enamelled bread pot", 56),
        ),
        premium=(Gift("Professional stand mixer", 580), Gift("Stone grain mill", 340)),
    ),
    Interest(
        "gardening",
        cues=("garden", "gardener", "allotment"),
        gifts=(
            Gift("Heirloom seed collection", 8),
            Gift("Slate plant labels", 11),
            Gift("Kneeling pad", 14),
            Gift("Ash-handled trowel", 18),
            Gift("Leather pruning gloves", 26, "leather"),
            Gift("Bypass secateurs", 37),
            Gift("Wooden cold frame", 59),
        ),
        premium=(Gift("Robot lawn mower", 790), Gift("Cedar greenhouse", 1250)),
    ),
    Interest(
        "hiking",
        cues=("hike", "hikes", "hiker", "trekking"),
        gifts=(
            Gift("Blister kit", 7),
            Gift("Folding sit mat", 10),
            Gift("Merino trail socks", 16),
            Gift("Baseplate compass", 19),
            Gift("Hip flask of whisky", 27, "alcohol"),
            Gift("Rechargeable head torch", 35),
            Gift("Telescopic poles", 54),
        ),
        premium=(Gift("Satellite navigator", 450), Gift("Ultralight tent", 520)),
    ),
    Interest(
        "cycling",
        cues=("cyclist", "bike", "bicycle"),
        gifts=(
            Gift("Puncture repair kit", 7),
            Gift("Brass bell", 13),
            Gift("Pocket multi-tool", 17),
            Gift("Mini pump", 19),
            Gift("Leather saddle bag", 33, "leather"),
            Gift("Rechargeable light set", 39),
            Gift("Waterproof pannier", 57),
        ),
        premium=(Gift("Carbon wheelset", 980), Gift("Smart indoor trainer", 640)),
    ),
    Interest(
        "running",
        cues=("runner", "marathon", "jogging"),
        gifts=(
            Gift("Reflective armbands", 8),
            Gift("Soft water flask", 12),
            Gift("Cushioned socks", 15),
            Gift("Phone belt", 18),
            Gift("Foam roller", 24),
            Gift("Chest light", 36),
            Gift("Hydration vest", 58),
        ),
        premium=(Gift("Titanium sports watch", 690), Gift("Folding treadmill", 850)),
    ),
    Interest(
        "reading",
        cues=("books", "novels", "bookworm", "reader"),
        gifts=(
            Gift("Brass bookmark", 7),
            Gift("Book journal", 12),
            Gift("Clip-on book light", 15),
            Gift("Clothbound classic", 19),
            Gift("Library-scented candle", 23, "scent"),
            Gift("Oak bookends", 34),
            Gift("Three-month book subscription", 54),
        ),
        premium=(Gift("Signed first edition", 480), Gift("Wingback armchair", 730)),
    ),
    Interest(
        "music",
        cues=("vinyl", "concerts", "musician"),
        gifts=(
            Gift("Record cleaning brush", 9),
            Gift("Gig ticket album", 13),
            Gift("Concert earplugs", 17),
            Gift("Pocket kalimba", 19),
            Gift("Classic album on vinyl", 28),
            Gift("Portable speaker", 39),
            Gift("Studio headphones", 59),
        ),
        premium=(Gift("Audiophile turntable", 750), Gift("Valve amplifier", 920)),
    ),
    Interest(
        "photography",
        cues=("photographer", "camera"),
        gifts=(
            Gift("Lens cleaning kit", 9),
            Gift("Memory card case", 11),
            Gift("Glass effect prism", 15),
            Gift("Folding reflector", 19),
            Gift("Leather camera strap", 29, "leather"),
            Gift("Tabletop tripod", 37),
            Gift("Padded sling bag", 55),
        ),
        premium=(Gift("Portrait lens", 680), Gift("Carbon tripod", 390)),
    ),
    Interest(
        "painting",
        cues=("paints", "painter", "watercolours"),
        gifts=(
            Gift("Porcelain palette", 8),
            Gift("Cotton paper pad", 13),
            Gift("Set of round brushes", 17),
            Gift("Pocket watercolour box", 19),
            Gift("Five stretched canvases", 26),
            Gift("Beech table easel", 38),
            Gift("Artist-grade gouache set", 53),
        ),
        premium=(Gift("Oak studio easel", 460), Gift("Chest of handmade pigments", 350)),
    ),
    Interest(
        "board games",
        cues=("board game", "tabletop", "game night"),
        gifts=(
            Gift("Wooden card holders", 8),
            Gift("Felt dice tray", 12),
            Gift("Pocket bluffing game", 14),
            Gift("Set of metal coins", 18),
            Gift("Two-player tile game", 25),
            Gift("Cooperative mystery game", 36),
            Gift("Big-box strategy game", 56),
        ),
        premium=(Gift("Walnut gaming table", 1100), Gift("Marble chess set", 380)),
    ),
    Interest(
        "yoga",
        cues=("yogi", "vinyasa"),
        gifts=(
            Gift("Cotton stretching strap", 8),
            Gift("Non-slip socks", 11),
            Gift("Cork block", 14),
            Gift("Canvas mat bag", 19),
            Gift("Lavender-scented eye pillow", 21, "scent"),
            Gift("Buckwheat bolster", 39),
            Gift("Natural rubber mat", 58),
        ),
        premium=(Gift("Weekend retreat", 560), Gift("Year of private lessons", 1400)),
    ),
    Interest(
        "astronomy",
        cues=("stargazing", "telescope", "astronomer"),
        gifts=(
            Gift("Rotating star chart", 9),
            Gift("Red-light torch", 12),
            Gift("Moon filter", 16),
            Gift("Night sky almanac", 18),
            Gift("Meteorite fragment", 27),
            Gift("Wide-angle eyepiece", 39),
            Gift("10x50 binoculars", 59),
        ),
        premium=(Gift("Computerised telescope", 990), Gift("Motorised star tracker", 430)),
    ),
    Interest(
        "knitting",
        cues=("knit", "knits", "knitter"),
        gifts=(
            Gift("Stitch markers", 6),
            Gift("Bamboo needles", 10),
            Gift("Book of sock patterns", 16),
            Gift("Hand-dyed merino skein", 19),
            Gift("Wooden yarn bowl", 26),
            Gift("Ball winder", 35),
            Gift("Interchangeable needle set", 57),
        ),
        premium=(Gift("Spinning wheel", 610), Gift("Hamper of cashmere yarn", 330)),
    ),
)

CUES_ADDED_IN_VERSION_2 = {
    "astronomy": ("planets",),
    "baking": ("sourdough",),
    "coffee": ("flat white",),
}
