"""Real words that people write in place of each other."""

from collections import defaultdict


def _partners(groups: str) -> dict[str, list[str]]:
    partners: dict[str, list[str]] = defaultdict(list)
    for group in (line.split("/") for line in groups.split()):
        for word in group:
            partners[word] += [other for other in group if other != word]
    return dict(partners)


HOMOPHONES = _partners(
    """
    accept/except access/excess advice/advise affect/effect affects/effects air/heir aisle/isle allowed/aloud
    altar/alter angel/angle are/our ate/eight bare/bear base/bass beach/beech beat/beet berry/bury
    berth/birth blew/blue board/bored boarder/border brake/break brakes/breaks bread/bred breath/breathe
    buy/by capital/capitol cell/sell cells/sells cent/scent/sent cereal/serial cheap/cheep choose/chose
    chord/cord cite/sight/site cloths/clothes coarse/course complement/compliment council/counsel
    currant/current dairy/diary days/daze dear/deer desert/dessert device/devise dew/due die/dye died/dyed
    dual/duel fair/fare feat/feet find/fined flew/flu flour/flower for/four form/from forth/fourth foul/fowl
    gait/gate grate/great groan/grown guessed/guest hair/hare hall/haul heal/heel hear/here heard/herd
    higher/hire hoarse/horse hole/whole hour/our idle/idol its/it's knead/need knew/new knight/night
    knot/not know/no knows/nose later/latter lead/led lessen/lesson lightening/lightning loan/lone
    loose/lose made/maid mail/male main/mane manner/manor meat/meet medal/metal/meddle miner/minor
    missed/mist moral/morale morning/mourning muscle/mussel naval/navel of/off one/won pail/pale pain/pane
    pair/pear passed/past patience/patients pause/paws peace/piece peak/peek pedal/peddle personal/personnel
    plain/plane pole/poll poor/pour/pore pray/prey presence/presents principal/principle profit/prophet
    quiet/quite rain/reign/rein raise/rays read/red real/reel right/write/rite ring/wring road/rode
    role/roll root/route rose/rows sail/sale scene/seen sea/see seam/seem sew/so/sow side/sighed soar/sore
    sole/soul some/sum son/sun stair/stare stake/steak stationary/stationery steal/steel straight/strait
    suite/sweet tail/tale than/then their/there/they're threw/through/thorough/though throne/thrown
    thyme/time tide/tied to/too/two toe/tow vain/vein vary/very waist/waste wait/weight war/wore
    ware/wear/where/were way/weigh weak/week weather/whether which/witch whine/wine who's/whose wood/would
    wrote/rote your/you're
    """
)

AGREEMENTS = _partners(
    """
    a/an is/are was/were has/have do/does doesn't/don't isn't/aren't this/these much/many go/goes
    """
)

# Each group is one irregular word's forms.
INFLECTIONS = _partners(
    """
    be/been become/became begin/began/begun break/broke/broken bring/brought build/built buy/bought
    child/children choose/chose/chosen come/came do/did/done draw/drew/drawn drink/drank/drunk
    drive/drove/driven eat/ate/eaten fall/fell/fallen fight/fought find/found fly/flew/flown get/got
    give/gave/given go/went/gone grow/grew/grown have/had hold/held keep/kept know/knew/known leave/left
    lose/lost make/made mean/meant meet/met pay/paid run/ran say/said see/saw/seen sell/sold send/sent
    sing/sang/sung speak/spoke/spoken spend/spent take/took/taken teach/taught tell/told think/thought
    win/won write/wrote/written
    """
)
