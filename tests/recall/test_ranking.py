"""Each signal does what its name says, and the cut keeps only what is relevant."""

from datetime import UTC, datetime, timedelta

import pytest

from palace_core import InvalidInputError
from palace_core.plugin import Reranker, Signal, hookimpl

MARCH, JUNE = datetime(2025, 3, 1, tzinfo=UTC), datetime(2025, 6, 1, tzinfo=UTC)


def texts(hits):
    return [hit.memory.text for hit in hits]


def say(palace, session, *turns, **details):
    for number, turn in enumerate(turns):
        speaker = ("Ada", "Ben")[number % 2]
        palace.remember(turn, session=session, speaker=speaker, **details)


@pytest.fixture(params=["model", "keywords"])
def either(request, open_palace):
    """A palace with the real model, and one with none."""
    return open_palace(
        **(request.getfixturevalue("real_model") if request.param == "model" else {})
    )


def test_why_sums_to_the_score_and_scores_fall(either):
    either.remember("The office is in Lyon.", at=MARCH)
    either.remember("The office moved to Ghent.", at=JUNE)
    either.remember("The office plants need water on Fridays.", at=MARCH)
    hits = either.recall("where is the office in Lyon", tier_weights={"semantic": 2})
    assert len(hits) == 3
    assert all(hit.score == pytest.approx(sum(hit.why.values())) for hit in hits)
    assert [hit.score for hit in hits] == sorted((hit.score for hit in hits), reverse=True)


def test_an_answer_is_found_by_the_question_before_it(palace):
    say(palace, "s1", "Which wine did you bring?", "A Rioja from the corner shop.")
    palace.remember("A Merlot from the market.", session="s2", speaker="Ben")
    hits = {hit.memory.text: hit.why for hit in palace.recall("which wine did Ben bring")}
    assert hits["A Rioja from the corner shop."].keys() >= {"nearby_keywords", "answer", "speaker"}
    assert "A Merlot from the market." not in hits


def test_memories_with_no_session_or_in_another_scope_are_not_neighbours(palace):
    palace.remember_many([{"text": "Which wine?"}, {"text": "A Rioja."}])
    palace.remember("Which wine, then?", session="s", scope="a")
    palace.remember("A Merlot.", session="s", scope="b")
    assert set(texts(palace.recall("wine"))) == {"Which wine?", "Which wine, then?"}


@pytest.mark.parametrize(
    ("query", "first"),
    [("What tea does Ada like?", "Ada"), ("Ben's tea", "Ben"), ("what tea do I like", "user")],
)
def test_the_speaker_that_is_named_comes_first(palace, query, first):
    for speaker in ("Ada", "user", "Ben", "assistant"):
        palace.remember("Green tea is what I like.", speaker=speaker, session=speaker)
    assert palace.recall(query)[0].memory.speaker == first


def test_a_named_month_reaches_a_week_past_its_end(palace):
    for day in ("2023-04-30", "2023-05-10", "2023-06-05", "2023-06-20", "2024-05-10"):
        palace.remember("We went hiking.", at=day)
    hits = palace.recall("where did we go hiking in May 2023?")
    timely = {str(hit.memory.at.date()) for hit in hits if "period" in hit.why}
    assert timely == {str(hit.memory.at.date()) for hit in hits[:2]} == {"2023-05-10", "2023-06-05"}


def test_a_period_does_not_hide_older_memories_of_the_subject(open_palace, clock):
    palace = open_palace(clock=clock)
    palace.remember("The billing bug is in the rounding.", at=clock() - timedelta(days=90))
    palace.remember("Watered the plants.")
    assert texts(palace.recall("fix the billing bug today")) == [
        "The billing bug is in the rounding."
    ]


def test_a_when_question_prefers_text_that_says_when(palace):
    palace.remember("I adopted the cat two years ago.")
    palace.remember("I adopted the cat from a shelter.")
    assert "ago" in palace.recall("When did I adopt the cat?")[0].excerpt


def test_small_talk_ranks_below_substance(palace):
    say(palace, "s", "Tell me about your garden.", "Sure!", "Go on.")
    say(
        palace,
        "t",
        "Tell me about your garden.",
        "Roses line the wall, with beans and leeks behind.",
    )
    first_answer = next(hit for hit in palace.recall("garden") if hit.memory.speaker == "Ben")
    assert first_answer.excerpt.startswith("Roses")


def test_importance_breaks_a_tie(palace):
    palace.remember("Backups run at noon.", importance=0.9, at=MARCH)
    palace.remember("Backups run at dusk.", at=MARCH)
    assert "noon" in palace.recall("backups")[0].excerpt


CHANGED = [
    (
        "The wiki is hosted on Confluence.",
        "We migrated the wiki to Notion.",
        "Where is the wiki hosted?",
    ),
    ("My dentist is Dr Okafor.", "My dentist is Dr Lindqvist.", "Who is my dentist?"),
    ("Rent is 900 a month.", "Rent is now 980 a month.", "How much is the rent?"),
]
DISTINCT = [
    (
        "The staging server listens on 8443.",
        "The live server listens on 443.",
        "staging server port",
    ),
    ("db-07 has a failing disk.", "db-08 now has a failing disk.", "db-07 disk"),
    ("My aunt lives in Turin.", "My uncle lives in Graz.", "Where does my aunt live?"),
]


@pytest.mark.parametrize(("earlier", "later", "query"), CHANGED)
def test_the_current_fact_comes_first(either, earlier, later, query):
    either.remember_many([{"text": later, "at": JUNE}, {"text": earlier, "at": MARCH}])
    assert texts(either.recall(query)) == [later, earlier]
    assert texts(either.recall(query, k=1)) == [later]


@pytest.mark.parametrize(("earlier", "later", "query"), DISTINCT)
def test_a_newer_fact_does_not_displace_the_one_asked_for(either, earlier, later, query):
    either.remember_many([{"text": earlier, "at": MARCH}, {"text": later, "at": JUNE}])
    assert texts(either.recall(query))[0] == earlier


@pytest.mark.parametrize(
    ("earlier", "later", "query"),
    [
        (
            "The ferry to Texel leaves from the north pier.",
            "The ferry has a new cafe.",
            "which pier does the ferry to Texel leave from?",
        ),
        (
            "I bought a kayak for the lake.",
            "Hi! Lovely to hear from you. The kayak is fun. I have new shoes too!",
            "what did I buy for the lake?",
        ),
    ],
)
def test_a_later_remark_on_the_subject_is_no_change(either, earlier, later, query):
    for text, at in ((earlier, MARCH), (later, JUNE)):
        either.remember(text, at=at, session=str(at), speaker="assistant")
    assert texts(either.recall(query))[0] == earlier


def test_a_reranker_does_not_put_the_stale_fact_back(open_palace):
    class Echoes(Reranker):
        name = "echoes"

        def score(self, query, texts):
            return [9 if "Lyon" in text else -9 for text in texts]

        @hookimpl
        def register_rerankers(self, register):
            register("echoes", lambda _: self)

        @hookimpl
        def later_versions(self, palace, memory):
            return palace.list(contains="Ghent") if "Lyon" in memory.text else []

    palace = open_palace(plugins=[Echoes()], rerank_model="echoes:one")
    palace.remember_many([{"text": "My office is in Lyon."}, {"text": "Ghent it is."}])
    hits = palace.recall("where is my office?", deep=True)
    assert texts(hits) == ["Ghent it is.", "My office is in Lyon."]
    for only_matches in ({"exact": True}, {"strict": True}):
        assert texts(palace.recall("office", **only_matches)) == ["My office is in Lyon."]


@pytest.mark.parametrize("name", ["aaa", "zzz"])
def test_every_plugin_is_asked_about_the_best_hit_whatever_its_name(open_palace, name):
    class Errata:
        @hookimpl
        def later_versions(self, palace, memory):
            memory.data["seen"] = True
            return palace.list(derived_from=memory.id)

        @hookimpl
        def ranking_signals(self, palace):
            def is_confined(pool):
                return [pool.question.areas == palace.view.areas] * len(pool)

            return [Signal("confined", 1, is_confined)]

    Errata.name = name
    ada = open_palace(plugins=[Errata()]).within("users/ada")
    old = ada.remember("The staging port is 5432.", at=MARCH).memory
    ada.remember("Only through the VPN.", derived_from=old.id, at=MARCH)
    ada.remember("The staging port has moved to 6543.", at=JUNE, validate=False)
    hits = ada.recall("the staging port is")
    assert texts(hits) == ["The staging port has moved to 6543.", "Only through the VPN.", old.text]
    assert (hits[2].memory.data, hits[2].why["confined"]) == ({}, 1)


def test_in_history_a_memory_follows_its_successor(palace):
    old = palace.remember("The deploy key rotation is monthly.").memory
    new = palace.remember("Rotation: weekly.", supersedes=old.id, at=MARCH).memory
    hits = palace.recall("deploy key rotation", history=True)
    assert [hit.memory.id for hit in hits] == [new.id, old.id]
    assert hits[0].why["current"] > 0


@pytest.mark.parametrize("size", [1, 2, 3])
def test_a_tiny_store_ranks_rightly_and_can_return_nothing(either, size):
    notes = ["Billing moved to SQLite", "The cat is called Miso", "Lunch is at noon"][:size]
    either.remember_many({"text": note} for note in notes)
    assert texts(either.recall("which database does billing use?")) == notes[:1]
    nothing = either.recall("how do volcanoes erupt?")
    assert nothing == []
    assert "Nothing relevant" in nothing.notes[-1]


def test_what_was_just_written_is_found_by_meaning(open_palace, real_model):
    palace = open_palace(**real_model)
    palace.remember_many([{"text": "I drive a blue Corolla."}, {"text": "Lunch is at noon."}])
    hits = palace.recall("what car do I own?")
    assert texts(hits) == ["I drive a blue Corolla."]
    assert hits.notes == ()


def test_a_loose_match_is_enough_in_the_month_that_is_named(open_palace, real_model):
    palace = open_palace(**real_model)
    palace.remember("A pipe burst in the cellar.", at=MARCH)
    palace.remember("The fence blew over.", at=JUNE)
    assert texts(palace.recall(f"What damage had we in March {MARCH.year}?"))[0].startswith(
        "A pipe"
    )
    assert palace.recall(f"Who won the chess final in March {MARCH.year}?") == []


def test_an_everyday_verb_is_too_little_to_have_in_common(either):
    either.remember("The ladder is used for the gutters.")
    assert either.recall("which font does marketing use?") == []
    either.remember("Marketing has a new font.")
    assert texts(either.recall("which font does marketing use?")) == ["Marketing has a new font."]


def test_a_rare_identifier_passes_however_unlike_the_question_is(either):
    either.remember("Ticket closed: zk-4471.")
    query = (
        "before the quarterly orchestra rehearsal, could somebody explain zk-4471 to our violinists"
    )
    assert len(either.recall(query)) == 1


@pytest.mark.parametrize(
    ("query", "text"),
    [
        ("cafe", "Meet at the Café"),
        ("naïve", "a naive approach"),
        ("running", "she runs daily"),
        ("getUserName", "call account.getUserName() first"),
        ("user name", "call getUserName first"),
        ("lib/db.py", "see C:\\work\\lib\\db.py for it"),
        ("C++", "written in C++, mostly"),
        ("Москва", "офис: МОСКВА"),
        ("서울", "회의는 서울에서 열립니다"),
        ("किताब", "यह मेरी किताब है"),
        ("to be or not to be", "He said: To be or not to be."),
        ("->", "use a->b here"),
    ],
)
def test_keywords_match_across_forms_and_scripts(palace, query, text):
    palace.remember_many([{"text": text}, {"text": "It is not to be used in C, or so."}])
    assert texts(palace.recall(query))[0] == text


def test_exact_search_finds_any_substring_and_nothing_else(palace):
    palace.remember_many({"text": text} for text in ("id=ab%_cd9", "id=abXYcd9", "ID=AB%_CD9"))
    assert texts(palace.recall("b%_c", exact=True)) == ["id=ab%_cd9"]


def test_the_excerpt_of_a_long_text_holds_the_answer(palace):
    filler = "The weather was mild and nothing else happened. " * 100
    palace.remember(f"{filler}The spare key is under the heron statue. {filler}")
    excerpt = palace.recall("where is the spare key")[0].excerpt
    assert excerpt.startswith("…The spare key is under the heron statue.")
    assert len(excerpt) < 500


@pytest.mark.parametrize(
    ("text", "details", "tier"),
    [
        ("Always run the linter before pushing.", {}, "procedural"),
        ("To deploy the site, run make ship.", {}, "procedural"),
        ("Yesterday we met the auditors.", {}, "episodic"),
        ("Always happy to help.", {"session": "s"}, "episodic"),
        ("TODO renew the certificate", {}, "working"),
        ("Anything at all", {"kind": "scratch"}, "working"),
        ("The office is in Ghent.", {}, "semantic"),
        ("The office is in Ghent.", {"tier": "working"}, "working"),
    ],
)
def test_tiers_are_classified_on_write(palace, text, details, tier):
    assert palace.remember(text, **details).memory.tier == tier


def test_tiers_can_be_filtered_and_weighted(open_palace):
    palace = open_palace(tier_weights={"procedural": 3})
    rule, fact = "Always take notes in any long release meeting.", "The release is close."
    palace.remember_many([{"text": rule}, {"text": fact}])
    assert texts(palace.recall("release")) == [rule, fact]
    assert texts(palace.recall("release", tier_weights={"procedural": 0.2})) == [fact, rule]
    assert texts(palace.recall("release", tier="semantic")) == [fact]


def test_filters_apply_before_the_cut(palace):
    palace.remember_many({"text": f"invoice invoice {n}"} for n in range(400))
    palace.remember("A long note that mentions an invoice once, among other things.", tags="tax")
    assert len(palace.recall("invoice", k=1, tags="tax")) == 1
    assert len(palace.recall("invoice", k=300)) == 300


@pytest.mark.parametrize(
    ("query", "options"),
    [
        ("", {}),
        (None, {}),
        ("x" * 1_000_001, {}),
        ("x", {"k": -1}),
        ("x", {"k": "3"}),
        ("x", {"since": "soon"}),
        ("x", {"scope": "a//b"}),
        ("x", {"state": "forgotten"}),
        ("x", {"tier_weights": {"episodic": -1}}),
        ("x", {"knid": "note"}),
    ],
    ids=range(10),
)
def test_a_bad_query_is_refused(palace, query, options):
    with pytest.raises(InvalidInputError):
        palace.recall(query, **options)


@pytest.mark.parametrize(
    "query",
    [
        "\0",
        "kettle\ud800",
        "kettle AND (",
        "*",
        "'; --",
        "kettle " * 140_000,
        "yesterday",
        "\u0301",
    ],
    ids=range(8),
)
def test_an_odd_query_is_only_text(either, query):
    either.remember("The kettle is broken.")
    assert len(either.recall(query)) == ("kettle" in query)


CHINESE = {
    "缓存什么时候清理？": "Redis缓存每天凌晨三点自动清理。",
    "谁负责移动端团队？": "从六月开始，移动端团队由王芳负责。",
    "我对什么过敏？": "我对花生和青霉素过敏，点菜要注意。",
    "账单服务用的是哪种数据库？": "账单服务已经从Postgres迁移到SQLite数据库。",
    "周末去哪里爬山了？": "上周末我们去了香山爬山，红叶很漂亮。",
    "Kubernetes 集群怎么升级": "升级Kubernetes集群之前，要先备份etcd。",
}


def test_on_chinese_the_default_is_no_worse_than_keywords(open_palace, real_model):
    hybrid, keywords = open_palace(**real_model), open_palace()
    hybrid.remember_many({"text": text} for text in CHINESE.values())
    hybrid.catch_up()
    for query, answer in CHINESE.items():
        assert texts(hybrid.recall(query)) == texts(keywords.recall(query))
        assert texts(hybrid.recall(query))[0] == answer
    assert hybrid.recall("量子力学的基本原理") == []


@pytest.mark.parametrize(
    "query",
    ["what happened on 2024-11-10", "what did we do in November 2024?", "10 November 2024"],
)
def test_a_date_alone_asks_for_what_happened_then(either, query):
    either.remember("Repainted the shed.", at="2024-11-10T15:00")
    either.remember("We did the taxes, as in May.", at="2024-12-02")
    assert texts(either.recall(query)) == ["Repainted the shed."]


def test_a_change_told_in_other_words_comes_first(either):
    old = "## Database\n\nBilling stores invoices in PostgreSQL 15, with nightly dumps."
    new = "We migrated billing from PostgreSQL to SQLite today."
    either.remember_many([{"text": old, "at": MARCH}, {"text": new, "at": JUNE}])
    assert texts(either.recall("Which database does billing use?")) == [new, old]


def test_weak_matches_do_not_pad_the_hits(either):
    either.remember("db-prod-3 ran out of disk.")
    either.remember("Alice's birthday is on 3 May, and she likes lilies.")
    assert texts(either.recall("db-prod-3")) == ["db-prod-3 ran out of disk."]


def test_strict_recall_leaves_out_the_turns_around_a_match(either):
    say(either, "s", "What is your pancake recipe?", "Flour and two eggs.", "My dog is ill.")
    assert len(either.recall("pancake recipe")) > 1
    assert "My dog is ill." not in texts(either.recall("pancake recipe", strict=True))


@pytest.mark.parametrize("query", ["src/auth.py", "infra"])
def test_a_memory_is_found_by_its_file_and_its_tags(palace, query):
    palace.remember("Tokens last an hour.", source="/home/ada/app/src/auth.py", tags="infra")
    assert len(palace.recall(query)) == 1
    assert palace.recall("ada") == []


def test_a_scope_full_of_what_the_filters_drop_still_gives_its_hits(palace):
    palace.remember_many(
        {"text": f"walrus {n}", "scope": "a/b", "kind": "noise"} for n in range(200)
    )
    palace.remember("A long and rambling tale that has a walrus in it somewhere.", scope="a/b/c")
    palace.remember("walrus", scope="ab")
    palace.catch_up()
    assert [
        hit.memory.scope for hit in palace.within("a").recall("walrus", without_kind="noise")
    ] == ["a/b/c"]
