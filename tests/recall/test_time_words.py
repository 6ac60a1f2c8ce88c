import pytest

from palace_providers.queries.time_words import asks_when, mentions_time


@pytest.mark.parametrize(
    "query",
    [
        "When did we move?",
        "when Anna moved",
        "Remind me when the lease ends",
        "Since when has she lived there?",
        "On what date was the launch?",
        "Which year did he graduate?",
        "How long ago was that?",
        "How many weeks ago did I start?",
        "我们什么时候搬家的",
        "会議はいつですか",
    ],
)
def test_asks_when(query: str) -> None:
    assert asks_when(query)


@pytest.mark.parametrize(
    "query",
    [
        "",
        "What do I do when the build fails?",
        "When the build fails, who is paged?",
        "whenever you like",
        "What time zone is Anna in?",
        "How long is the cable?",
        "いつも何を飲みますか",
    ],
)
def test_does_not_ask_when(query: str) -> None:
    assert not asks_when(query)


@pytest.mark.parametrize(
    "text",
    [
        "I went there yesterday.",
        "See you last Friday!",
        "two years ago",
        "We met last week",
        "over the past few months",
        "It opened in May.",
        "on 3 May we left",
        "the 3rd of June",
        "Aug. 12",
        "back in 2019",
        "due 2024-03-05",
        "due 5/3/2024",
        "我昨天去了",
        "3ヶ月前に引っ越した",
        "2023年5月",
    ],
)
def test_mentions_time(text: str) -> None:
    assert mentions_time(text)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "This may help",
        "Step 2 may fail",
        "April likes tea",
        "It is in June's car",
        "port 2023",
        "Chicago has seven days in a week",
        "我喜欢喝茶",
        "a lone surrogate \ud800",
    ],
)
def test_does_not_mention_time(text: str) -> None:
    assert not mentions_time(text)
