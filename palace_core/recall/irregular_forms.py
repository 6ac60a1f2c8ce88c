"""English forms that a stemmer cannot relate. One asks "did she win?" of a text that says "won"."""

# Forms that are as often another word, such as "left", "rose" and "bit", are not here.
_FORMS = """
    become became, begin began begun, break broke broken, bring brought, build built, buy bought,
    catch caught, choose chose chosen, come came, deal dealt, dig dug, draw drew drawn, drink drank,
    drive drove driven, eat ate eaten, fall fell fallen, feed fed, feel felt, fight fought,
    find found, fly flew flown, forget forgot forgotten, freeze froze frozen, get got gotten,
    give gave given, go goes went gone, grow grew grown, hang hung, hear heard, hide hid hidden,
    hold held, keep kept, know knew known, learn learnt, lend lent, lose lost, make made,
    mean meant, meet met, pay paid, ride rode ridden, run ran, say said, see saw seen, seek sought,
    sell sold, send sent, shake shook shaken, show shown, sing sang sung, sleep slept,
    speak spoke spoken, spend spent, stand stood, steal stole stolen, stick stuck, swim swam,
    take took taken, teach taught, tell told, think thought, throw threw thrown,
    understand understood, wake woke woken, wear wore worn, write wrote written, win won,
    child children, foot feet, man men, mouse mice, tooth teeth, woman women
"""

PLAIN_FORMS = {form: plain for plain, *forms in map(str.split, _FORMS.split(",")) for form in forms}
