"""The extractor's figures in docs/benchmarks.md, and its effect on recall."""

import pytest

from palace_providers.evaluation.scoring import read_histories, stored
from palace_providers.systems.reflection.cues import KINDS

# Model-labelled, and written after the rules. Tuning the rules on these would void the figures.
# Each line: the kinds worth keeping, or "-"; u for the user or a for the assistant; the turn.
TURNS = """\
decision u OK, we decided to keep the monorepo. Can you update the CI paths?
decision u Let's go with Redis for the rate limiter, it's already in the stack.
decision u After the call with legal we agreed to store invoices for ten years.
decision a Decision: pin numpy below 2 until the wheels are rebuilt.
decision u Postgres it is. Draft the schema please.
decision u We're dropping support for Python 3.9 in the next major.
decision a I went with a cursor-based API because offsets drift under inserts.
decision u I've settled on the Lisbon flat, signing on Friday.
decision u Scrap the GraphQL idea, REST is enough for this.
decision u we'll stick with webpack for this quarter
preference u I prefer small PRs, one concern each.
preference u Please never add emojis to commit messages.
preference u From now on answer in British English.
preference u I can't stand nested ternaries. Rewrite that bit.
preference u Keep your answers short, I read them on my phone.
preference u I'd rather have a failing test than a skipped one.
preference u Tabs, not spaces, in everything you write for me.
preference u My favourite cuisine is Ethiopian, so bear that in mind.
preference u Always run the linter before you tell me you're done.
preference u I'm not a fan of ORMs.
failure a The migration failed on the orders table because of a lock timeout.
failure u Bumping the pool size didn't work, same 502s.
failure a Root cause was a stale DNS entry in the sidecar.
failure u We had to roll back 4.2 last night after checkout errors spiked.
failure u The worker crashed again at 3am with an OOM.
failure a That approach was a dead end: the SDK ignores the proxy setting.
failure u Upgrading eslint broke the pre-commit hook for everyone.
failure u The backup job has been silently writing empty files since March.
experiment a I tried batching the inserts in groups of 500 and throughput doubled.
experiment u We ran an A/B test on the pricing page for two weeks.
experiment u I'm experimenting with a four-day week this month.
experiment a I benchmarked orjson against the standard library on the real payloads.
experiment u Swapped the tokenizer on a branch to see what it does to latency.
outcome u That fixed it, thanks a lot!
outcome a All 214 tests pass after the change.
outcome u Login works now on Safari too.
outcome a The backfill completed successfully, 1.2M rows in total.
outcome u p95 is down from 900ms to 140ms with the new index.
tradeoff a The downside is that every read now needs a second round trip.
tradeoff a Denormalising speeds up the dashboard at the cost of more complex writes.
tradeoff u SQLite is simpler to run but we lose concurrent writers.
tradeoff a You gain type safety and give up some startup time.
milestone u We shipped v2 to all customers this morning!
milestone u The new site went live yesterday.
milestone u I finally graduated last Saturday.
milestone u Just crossed 10,000 paying users.
milestone u I got promoted to staff engineer!
emotion u Honestly I'm so frustrated with this vendor.
emotion u I've been anxious about the audit all week.
emotion u This on-call rota is wearing me down.
emotion u I feel really proud of how the team handled it.
failure,decision u The Kafka upgrade failed twice. We chose to stay on 3.4 for now.
experiment,failure u I tried the nightly compiler. It segfaulted on our macro crate.
milestone,emotion u We launched the app today. I'm thrilled with the reviews.
preference,outcome u It works now. Going forward, show me the diff before you apply it.
- u Can you show me how to paginate this endpoint?
- u Which do you prefer, Vite or webpack?
- a I prefer to look at the logs first, so let me open them.
- a I'm excited to help with your launch!
- u If the build failed, rerun it with verbose on.
- u Have we decided on a venue yet?
- u We haven't decided anything about pricing.
- a Let me read the config file.
- u thanks
- u Write a test that checks the request timed out.
- a The function returns None when the lookup failed.
- u List the failed jobs from last night.
- a You could go with either library, both are maintained.
- u Never mind, found it.
- u I'd like a summary of this PDF.
- a Here is the updated function with the extra parameter.
- u What's the trade-off between the two?
- u Maybe we'll go with Mongo, not sure yet.
- a It should work now, please try again.
- u Rename the variable to retry_count.
- u Good morning! Ready for another day of YAML.
- a A mutex lets only one thread enter the critical section at a time.
- u The meeting moved to 3pm.
- u Translate "I prefer tea to coffee in the morning" into French.
- a I'll run the test suite next.
- u I love it, carry on.
- u Add a column called shipped_at to the orders table.
- a Always is a reserved word in that grammar, so it needs quoting.
- u Explain why the Roman Republic failed.
- a Sorry about that, you're right.
- u How do I know whether the deploy succeeded?
- u Open src/auth/session.ts and look at line 40.
- a There are three call sites, two in tests.
- u Once we have shipped, remind me to write the blog post.
- u ok go ahead
- a The user might prefer dark mode, so the theme reads the media query.
- u I need the numbers by tomorrow.
- u Give me five names for a bakery.
- a This endpoint accepts a JSON body and returns 201.
- u I was just about to ask the same thing.
- u Print "upload failed" in red on errors.
- a Would you like me to open a pull request?
- u Sort these by date, newest first.
- a Ran 12 tests, 0 failed, 12 skipped.
- u Hang on, my kettle is boiling.
- u I tried to call you earlier, lol, wrong window.
- a Python 3.12 was released in October 2023.
- u Make the button a bit larger.
- a I'm looking into the stack trace you pasted.
- u Is it working now?
- u Draft an email to the landlord about the heating.
- a The README describes how to run it locally.
- u Let's use the next ten minutes for questions.
- a No changes were needed in that file.
- u Continue from where you stopped.
"""


def test_precision_and_recall_on_turns_that_the_rules_were_not_written_for(palace):
    wanted = set()
    for line in TURNS.splitlines():
        kinds, who, text = line.split(" ", 2)
        speaker = {"u": "user", "a": "assistant"}[who]
        turn = palace.remember(text, kind="turn", speaker=speaker).memory
        wanted |= {(turn.id, kind) for kind in kinds.split(",") if kind not in ("-", "preference")}
    assert palace.systems.run("reflection").outcome == "done"

    found = {(memory.derived_from[0], memory.kind) for memory in palace.list(kind=KINDS)}
    right = len(found & wanted)
    print(f"precision {right}/{len(found)}, recall {right}/{len(wanted)}")
    assert right / len(found) >= 0.9
    assert right / len(wanted) >= 0.75


@pytest.mark.quality
def test_recall_on_a_labelled_history_is_no_lower_afterwards(shared):
    history = read_histories(shared / "datasets" / "locomo.jsonl")[0]
    with stored(history, embedding_model="none") as (palace, labels):

        def recall_at_10():
            shares = []
            for question in (each for each in history.questions if each.evidence):
                found = set().union(*(labels[h.memory.id] for h in palace.recall(question.text)))
                shares.append(len(found & set(question.evidence)) / len(set(question.evidence)))
            return sum(shares) / len(shares)

        before, count = recall_at_10(), palace.count()
        assert {palace.systems.run(name).outcome for name in ("reflection", "dream")} == {"done"}
        palace.catch_up()
        after = recall_at_10()
        print(f"recall@10 {before:.4f} -> {after:.4f}", palace.tally("kind"))
        assert palace.count() > count
        assert after >= before
