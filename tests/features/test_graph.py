"""Entities, links, causes and mentions, as a user and an agent meet them."""

import pytest

from palace_core import Area, Caller, ConflictError, InvalidInputError, NotFoundError


def said(links):
    return [f"{link.subject} {link.relation} {link.object}" for link in links]


def recalled(palace, query):
    return [hit.memory.text for hit in palace.recall(query)]


def mentions(palace, name):
    return {memory.text for memory in palace.graph.mentions(name)}


def tools(palace, **caller):
    chat = palace.conversation(Caller(**caller))
    return lambda tool, **arguments: chat.call(f"palace_{tool}", arguments, sets="graph")


def test_entities_are_listed_found_and_never_overwritten(palace):
    graph = palace.graph
    graph.link("Ada", "works at", "Acme")
    graph.add_entity("ada", "person", ["Countess"])
    assert graph.add_entity("ADA", "robot").kind == "person"
    assert [each.name for each in graph.entities()] == ["Acme", "Ada"]
    assert graph.entities("count") == graph.entities(kind="Person") == [graph.entity("Ada")]
    with pytest.raises(NotFoundError, match="nearest: 'Countess'"):
        graph.links("Contess")
    with pytest.raises(ConflictError, match="merge"):
        graph.add_entity("Byron", aliases=["countess"])
    assert graph.entity("Byron") is None


def test_a_merge_is_repeatable_and_can_be_rolled_back(palace):
    graph = palace.graph
    graph.link("billing", "uses", "pg")
    graph.link("billing", "uses", "Postgres")
    survivor = graph.merge("pg", "Postgres")
    before = palace.log()
    assert graph.merge("pg", "Postgres") == graph.merge("Postgres", "pg") == survivor
    assert palace.log() == before
    assert [each.name for each in graph.entities()] == ["billing", "Postgres"]
    assert len(graph.invalidate("billing", "uses", "pg")) == 2
    palace.rollback("entity", "pg", 1)
    assert said(graph.links("pg", history=True)) == ["billing uses pg"]


def test_opposite_merges_that_are_both_approved_leave_one_entity(palace):
    palace.graph.link("A", "knows", "B")
    proposal = palace.acting_as("agent").graph.merge("A", "B")
    palace.graph.merge("B", "A")
    palace.approve(proposal.memory.id)
    assert len(palace.graph.entities()) == len(palace.graph.links("B")) == 1


def test_a_career_in_order(palace):
    graph = palace.graph
    first = graph.link("Ada", "works at", "Acme", since="2012-01-01")
    assert graph.link("ada", "Works_At", "acme", since="2015-01-01") == first
    graph.link("Ada", "works at", "Acme", since="2010-01-01")
    graph.link("Ada", "works at", "Initech", since="2020-01-01")
    before = palace.log()
    with pytest.raises(InvalidInputError, match="end before"):
        graph.invalidate("Ada", "works at", "Acme", at="2009-01-01")
    with pytest.raises(NotFoundError, match="nearest: 'Ada works at Acme'"):
        graph.invalidate("Ada", "work at", "Acme")
    assert palace.log() == before
    ended = graph.invalidate("Ada", "works at", "Acme", at="2020-01-01")
    assert graph.invalidate("Ada", "works at", "Acme") == ended
    assert [(each.at.year, each.change, each.link.object) for each in graph.timeline("Ada")] == [
        (2010, "began", "Acme"),
        (2020, "ended", "Acme"),
        (2020, "began", "Initech"),
    ]
    assert graph.timeline(limit=1) == graph.timeline("Initech")


def test_a_proposal_is_not_known_until_it_is_approved(open_palace, clock):
    palace = open_palace(clock=clock)
    palace.graph.link("Ada", "knows", "Bob", since="2010-01-01")
    (proposal,) = palace.acting_as("agent").graph.invalidate("Ada", "knows", "Bob", at="2020-01-01")
    proposed = clock.now
    clock.advance(days=1)
    palace.approve(proposal.memory.id)
    assert [k.until for k in palace.graph.links("Ada", known_at=proposed, history=True)] == [None]
    assert palace.graph.links("Ada") == []


def test_an_outage_is_traced_through_a_cycle(palace):
    graph = palace.graph
    graph.link("outage", "caused_by", "full disk")
    graph.link("retries", "causes", "full disk")
    graph.link("outage", "led to", "retries")
    graph.link("outage", "related to", "Monday")
    graph.link("postmortem", "learned from", "outage")
    graph.link("retries", "decided by", "Ada")
    graph.link("Ada", "supports", "postmortem")
    found = [(each.name, each.influence) for each in graph.precursors("outage", 50)]
    assert found == [("full disk", 1), ("retries", 0.5), ("Ada", 0.25)]
    assert len(graph.precursors("outage", 1)) == 1
    assert [(each.name, each.severity) for each in graph.blind_spots()] == [("Ada", "medium")]
    data = palace.call("palace_precursors", name="outage").data
    assert (data["critical_depth"], data["coverage"]) == (3, 1)
    graph.invalidate("outage", "caused by", "full disk")
    assert graph.precursors("outage") == []
    assert len(graph.precursors("outage", history=True)) == 3


@pytest.mark.parametrize("indexed", [False, True])
@pytest.mark.parametrize(
    ("name", "named", "not_named"),
    [
        ("Ada", "That is ADA's cache", "Adam went to Canada"),
        ("Bill", "Ask bill", "Ask billing"),
        ("José Núñez", "jose nunez called", "Núñez met José"),
        ("C++", "We use C++.", "We use C."),
        ("Node.js", "It runs on node.js now", "One node is down"),
        ("US", "Ship to the US", "Ship to us"),
        ("北京", "我下周去北京出差", "南京在北边"),
        ("Redis", "我们用Redis做缓存", "Redistribute it"),
    ],
)
def test_a_name_is_mentioned_only_whole(palace, name, named, not_named, indexed):
    other = palace.remember(not_named).memory
    entity = palace.graph.add_entity(name)
    memory = palace.remember(named).memory
    if indexed:
        palace.catch_up()
    assert mentions(palace, name) == {named}
    assert palace.graph.mentioned_in(memory.id) == [entity]
    assert palace.graph.mentioned_in(other.id) == []


def test_mentions_store_nothing_and_go_with_either_end(palace):
    ada = palace.graph.add_entity("Ada", aliases=["Countess"])
    first, second = (palace.remember(text).memory for text in ("Ada called", "The Countess wrote"))
    palace.catch_up()
    assert palace.graph.mentions("Ada") == [second, first]
    assert len(palace.log()) == 3
    palace.erase(first.id)
    assert palace.graph.mentions("Ada") == [second]
    assert recalled(palace, "Ada") == [second.text]
    palace.erase(ada.memory.id)
    assert palace.graph.mentioned_in(second.id) == recalled(palace, "Ada") == []


def test_names_stay_on_their_side_of_users_and_projects(palace):
    for scope in ("", "projects/a", "users/ada", "users/bob", "chats/c"):
        palace.remember(f"Grace rang in /{scope}", scope=scope)
    ada = palace.within("users/ada")
    ada.graph.add_entity("Grace", aliases=["Mum"])
    assert recalled(palace, "Mum") == recalled(ada, "Mum") == ["Grace rang in /users/ada"]
    assert recalled(palace.within("users/bob"), "Mum") == []
    palace.graph.add_entity("Grace")
    assert mentions(palace, "Grace") == {"Grace rang in /", "Grace rang in /projects/a"}
    assert palace.graph.entity("Grace").aliases == ()


def test_projects_share_an_entity_and_keep_their_own_aliases(palace):
    a, b = (palace.within(f"projects/{name}", also_read=Area()) for name in "ab")
    a.graph.link("billing", "uses", "Postgres")
    palace.graph.link("Ada", "likes", "Postgres")
    assert b.graph.add_entity("Postgres", aliases=["the db"]).memory.scope == ""
    b.graph.link("search", "uses", "the db")
    assert len(palace.graph.links("Postgres")) == len(a.graph.links("Postgres")) == 3
    with pytest.raises(InvalidInputError, match="other way"):
        palace.graph.merge("Ada", "billing")
    palace.erase_scope("projects")
    assert said(palace.graph.links("Postgres")) == ["Ada likes Postgres"]
    assert palace.graph.entity("the db") is None


def test_recall_finds_any_name_and_loses_nothing(palace, open_palace):
    texts = ["International Business Machines renewed", "IBM sent an invoice", "国际商业机器的合同"]
    palace.remember_many({"text": text} for text in [*texts, "The business bought machines"])
    assert recalled(palace, "IBM") == [texts[1]]
    open_palace().graph.add_entity(
        "IBM", aliases=["International Business Machines", "国际商业机器"]
    )
    assert set(recalled(palace, "IBM")) == set(recalled(palace, "国际商业机器")) == set(texts)
    assert recalled(palace, "When was IBM renewed?")[0] == texts[0]
    assert [hit.memory.text for hit in palace.recall("IBM", exact=True)] == [texts[1]]
    palace.remember("Big Blue called")
    palace.graph.add_entity("Big Blue")
    palace.graph.merge("Big Blue", "IBM")
    assert "Big Blue called" in recalled(palace, "IBM")


def test_an_agent_keeps_a_graph_through_its_tools(palace):
    call = tools(palace, project="shop")
    call("add_entity", name="Postgres", kind="database", aliases=["pg"])
    assert "unchanged" in call("add_entity", name="pg").text
    call("link", subject="billing", relation="depends on", object="pg", since="2024-01-01")
    assert "billing depends on Postgres, from 2024-01-01" in call("links", name="pg").text
    assert call("blind_spots").data["blind_spots"][0]["name"] == "Postgres"
    ended = call("invalidate", subject="billing", relation="depends on", object="pg")
    assert ended.text.startswith("The link held from 2024-01-01 until")
    assert "ended: billing depends on Postgres" in call("timeline").text
    assert "Postgres (database), also called pg" in call("entities", kind="database").text
    call("remember", text="Postgres needs a vacuum")
    assert "needs a vacuum" in call("mentions", name="pg").text
    assert "'Postgres'" in call("links", name="Postgress").text
    assert "Postgres" not in tools(palace, user="guest")("links", name="pg").text


@pytest.mark.parametrize(
    ("project", "tool", "arguments"),
    [
        (None, "add_entity", {"name": "Ada", "aliases": ["Countess"]}),
        (
            None,
            "link",
            {"subject": "Ada", "relation": "knows", "object": "Bob", "since": "2001-01-01"},
        ),
        ("shop", "invalidate", {"subject": "Ada", "relation": "knows", "object": "Bob"}),
        ("shop", "merge_entities", {"name": "Ada", "into": "Bob"}),
    ],
)
def test_a_change_to_a_persons_record_says_that_it_awaits_review(palace, project, tool, arguments):
    def state():
        return palace.graph.entities(), palace.graph.timeline()

    palace.graph.link("Ada", "knows", "Bob", since="2010-01-01")
    before = state()
    reply = tools(palace, project=project)(tool, **arguments)
    assert reply.text.startswith("Not changed yet") and "awaits review" in reply.text
    assert state() == before
    palace.approve(*reply.data["ids"])
    assert state() != before
