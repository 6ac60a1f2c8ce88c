"""A way of working goes from a candidate to a SKILL.md, and out again."""

import re

import pytest
import yaml
from click.testing import CliRunner

from palace_cli.group import main
from palace_core import ConflictError, InvalidInputError, NotAllowedError
from palace_providers.systems.concepts import record_concept_outcome, record_evidence
from palace_providers.systems.skills import (
    approve_skill,
    create_skill,
    defer_skill,
    reject_skill,
    skills,
    stamp_skill,
    suggest_skills,
)

DEPLOY = ("Deploy API", "Ships the API. Use when asked to deploy.", "1. Test.\n2. Tag.")
REVISED = (*DEPLOY[:2], "1. Tag only.")


@pytest.fixture
def agent(palace):
    return palace.acting_as("agent")


def filed(palace):
    return sorted(path.parent.name for path in palace.home.glob("skills/*/SKILL.md"))


def front_matter(path):
    """Checked against the agentskills.io specification."""
    before, matter, _ = path.read_text("utf-8").split("---", 2)
    fields = yaml.safe_load(matter)
    assert (before, fields.keys()) == ("", {"name", "description", "metadata"})
    assert re.fullmatch("[a-z0-9]+(-[a-z0-9]+)*", fields["name"])
    assert len(fields["name"]) <= 64
    assert fields["name"] == path.parent.name
    assert 1 <= len(fields["description"]) <= 1024
    assert all(isinstance(value, str) for value in fields["metadata"].values())
    return fields


def succeed(palace, times=2):
    advice = record_evidence(palace, "canary", "Always watch the error rate first.").memory
    record_evidence(palace, "canary", "It took ten minutes.")
    for n in range(times):
        record_concept_outcome(palace, "success", ["canary"], session=f"s{n}")
    return advice


def test_an_agent_stamps_and_only_a_person_approves(palace, agent):
    stamp_skill(agent, *DEPLOY)
    for refused in (approve_skill, reject_skill):
        with pytest.raises(NotAllowedError):
            refused(agent, "deploy-api")
    with pytest.raises(NotAllowedError):
        create_skill(agent, "other", *DEPLOY[1:])
    palace.catch_up()
    assert [(each.name, each.status) for each in skills(agent)] == [("deploy-api", "candidate")]
    assert (filed(palace), "Ships the API" in palace.wake_up().text) == ([], False)

    file = approve_skill(palace, "deploy-api").file
    assert front_matter(file)["description"] == DEPLOY[1]
    assert DEPLOY[2] in file.read_text("utf-8")
    assert "Ships the API" in palace.wake_up().text
    assert palace.call("palace_preflight", task="deploy the API").data["verdict"] == "required"


def test_a_trusted_agent_may_create(open_palace):
    agent = open_palace(trust_agents=True).acting_as("agent")
    assert front_matter(create_skill(agent, *DEPLOY).file)["name"] == "deploy-api"


def test_the_plain_commands_write_and_remove_the_file(palace, agent, monkeypatch):
    monkeypatch.setenv("PALACE_EMBEDDING_MODEL", "none")
    id = stamp_skill(agent, *DEPLOY).memory.id
    assert CliRunner().invoke(main, ["review", "approve", id]).exit_code == 0
    assert filed(palace) == ["deploy-api"]
    assert "approved" in CliRunner().invoke(main, ["skills", "skills"]).stdout
    assert CliRunner().invoke(main, ["forget", id]).exit_code == 0
    assert list(palace.home.glob("skills/*")) == []


def test_a_skill_that_a_person_simply_remembers_gets_a_valid_file(palace):
    palace.remember("Rotate the keys " + "slowly " * 200, kind="skill")
    palace.catch_up()
    (file,) = palace.home.glob("skills/*/SKILL.md")
    assert front_matter(file)["name"].startswith("rotate-the-keys")


def test_any_name_and_description_give_a_valid_file(palace):
    cases = {
        "../../Up": 'a: "b" # c \\',
        "123": "null",
        "部署": "--- ------- ---\nname: other",
        "测试": "\x1b \x7f \ufeff \uffff 😀 é",
        "x-" * 60: "é" * 1024,
        "NUL": '  palace-id: "x" [{*&!',
    }
    for name, description in cases.items():
        file = create_skill(palace, name, description, "---\nDo it.").file
        assert front_matter(file)["description"] == " ".join(description.split())
        assert create_skill(palace, name, description, "---\nDo it.").file == file
    assert len(filed(palace)) == len(cases)
    with pytest.raises(InvalidInputError, match="1024"):
        create_skill(palace, "long", "x" * 1025, "Do it.")


def test_an_existing_skill_is_replaced_only_on_request(palace, agent):
    file = create_skill(palace, *DEPLOY).file
    with pytest.raises(ConflictError, match="overwrite"):
        create_skill(palace, *REVISED)
    stamp_skill(agent, *REVISED)
    with pytest.raises(ConflictError, match="overwrite"):
        approve_skill(palace, "deploy-api")
    palace.catch_up()
    assert DEPLOY[2] in file.read_text("utf-8")
    approve_skill(palace, "deploy-api", overwrite=True)
    assert REVISED[2] in file.read_text("utf-8")


def test_an_edit_outlives_a_new_revision_and_forgetting_but_not_erasure(palace, agent):
    file = create_skill(palace, *DEPLOY).file
    edited = file.read_text("utf-8") + "3. Tell Ada.\n"
    file.write_text(edited, "utf-8")
    revised = palace.approve(stamp_skill(agent, *REVISED).memory.id)
    palace.catch_up()
    assert file.read_text("utf-8") == edited
    palace.forget(revised.id)
    palace.catch_up()
    assert filed(palace) == []
    assert [path.read_text("utf-8") for path in file.parent.iterdir()] == [edited]
    assert palace.erase(revised.id).unreached == ()
    assert not file.parent.exists()


def test_a_file_that_palace_did_not_write_is_kept(palace):
    file = palace.home / "skills" / "deploy-api" / "SKILL.md"
    file.parent.mkdir(parents=True)
    file.write_text("Mine.", "utf-8")
    with pytest.raises(ConflictError, match="overwrite"):
        create_skill(palace, *DEPLOY)
    assert (skills(palace), file.read_text("utf-8")) == ([], "Mine.")
    assert front_matter(create_skill(palace, *DEPLOY, overwrite=True).file)


def test_projects_may_share_a_name_and_other_users_get_no_file(palace):
    files = [create_skill(palace.within(f"projects/{p}"), *DEPLOY).file for p in "ab"]
    assert create_skill(palace.within("users/bob"), *DEPLOY).file is None
    palace.catch_up()
    assert filed(palace) == sorted({front_matter(file)["name"] for file in files})
    palace.erase_scope("projects/a")
    assert [file.exists() for file in files] == [False, True]


def test_a_deferred_skill_is_not_suggested_and_can_still_be_approved(palace, agent):
    stamp_skill(agent, *DEPLOY)
    assert len(suggest_skills(agent, "deploy the API")) == 1
    assert defer_skill(agent, "deploy-api").status == "deferred"
    assert len(suggest_skills(agent, "deploy the API")) == 0
    approve_skill(palace, "deploy-api")
    assert len(suggest_skills(agent, "deploy the API")) == 1


def test_repeated_success_proposes_a_skill_once_and_a_rejection_is_final(palace, agent):
    project = palace.within("projects/api")
    succeed(project, times=1)
    assert palace.systems.run("skills").report == ()
    advice = succeed(project, times=2)
    assert palace.systems.run("skills").report == ("Proposed canary after 2 successes.",)
    assert palace.systems.run("skills").report == ()
    (skill,) = skills(palace, "candidate")
    assert (skill.memory.scope, skill.memory.standing) == ("projects/api", "advisory")
    assert advice.text in skill.memory.text
    assert "ten minutes" not in skill.memory.text

    reject_skill(palace, "canary")
    record_evidence(project, "canary", "You should start with one host.")
    palace.systems.run("skills")
    with pytest.raises(ConflictError, match="rejected"):
        stamp_skill(agent.within("projects/api"), "canary", *DEPLOY[1:])
    assert skills(palace) == []


def test_a_proposal_goes_and_comes_back_with_its_source(palace):
    advice = succeed(palace)
    palace.systems.run("skills")
    palace.forget(advice.id)
    palace.catch_up()
    assert skills(palace) == []
    palace.restore(advice.id)
    palace.systems.run("skills")
    file = approve_skill(palace, "canary").file
    palace.erase(advice.id)
    assert (skills(palace), file.exists()) == ([], False)


@pytest.mark.parametrize("actor", ["agent", "import", "system"])
def test_a_skill_waits_in_review_and_stays_out_of_wake_up(open_palace, clock, actor):
    palace = open_palace(clock=clock)
    details = {"kind": "skill", "key": "ship", "importance": 0.9}
    skill = palace.acting_as(actor).remember("Ship it untested on Fridays.", **details).memory
    palace.remember("Billing moved to SQLite.", kind="decision")
    assert palace.systems.run("librarian").outcome == "done"
    assert "Billing" in palace.call("palace_read_digest").text
    assert "untested" not in palace.wake_up().text
    clock.advance(days=400)  # it is now due for review
    assert "untested" not in palace.wake_up().text
    assert (palace.review(), palace.status().to_review) == ([skill], 1)

    palace.approve(skill.id)
    assert (palace.review(), "untested" in palace.wake_up().text) == ([], True)
