import { altered, call, changed, go } from "../api.js";
import { toast } from "../dialogs.js";
import { h, icon } from "../dom.js";
import { capital, counted, number, timed } from "../format.js";
import { row } from "../listing.js";
import * as parts from "../parts.js";

const OUTCOMES = {
  done: ["Finished", "good"],
  failed: ["Failed", "bad"],
  unfinished: ["Ran out of time, and goes on at the next run", "warn"],
  busy: ["It is running in another process", "warn"],
};

export const status = {
  title: "Status",
  load: ({ run }) => Promise.all([call("status"), run && call("last_run", { name: run })]),
  render,
};

const byState = (memories) =>
  Object.entries(memories)
    .map(([state, count]) => `${number(count)} ${state}`)
    .join(", ");

function render([now, lastRun], { run }) {
  const hasFailed = (name) => now.failures.some((failure) => failure.name === name);
  const followers = Object.entries(now.backlogs).filter(([name]) => !name.startsWith("system:"));
  const progress = ([name, backlog]) => [
    name.replace(/^index:/, "").replace(/^model:.*/s, "embeddings"),
    hasFailed(name)
      ? parts.badge("failing", "bad")
      : backlog
        ? parts.badge(`${number(backlog)} behind`, "warn")
        : parts.badge("up to date", "good"),
  ];
  const model = now.model && `${now.model}${now.model_installed ? "" : " (not downloaded yet)"}`;
  return [
    parts.heading("Status", "The store, its indexes, and the systems that look after it."),
    now.failures.length > 0
      ? now.failures.map((f) =>
          h(
            "p.banner.bad",
            {},
            icon("alert"),
            h("span", {}, h("strong", {}, capital(f.name.replaceAll(":", " "))), `: ${f.message}`),
          ),
        )
      : h("p.banner.good", {}, icon("done"), "Nothing has failed."),
    h(
      "div.panels",
      {},
      parts.panel(
        "Store",
        parts.facts([
          ["Location", h("code", {}, now.store)],
          ["Holds", byState(now.memories) || "Nothing yet"],
          ["Embedding model", model ?? "None: recall uses keywords"],
          ["Chat model", now.chat_model ?? "None: systems work offline"],
          [
            "Capture",
            now.paused.length
              ? `Paused: ${now.paused.map((p) => p || "everywhere").join(", ")}`
              : "On",
          ],
          ["Plugins", `${Object.keys(now.plugins).length} loaded`],
        ]),
      ),
      parts.panel("Indexes", parts.facts(followers.map(progress))),
    ),
    parts.panel(
      "Systems",
      h(
        "ul.systems",
        {},
        now.systems.map((each) =>
          system(each, hasFailed(`system:${each.name}`), each.name === run && report(lastRun)),
        ),
      ),
    ),
  ];
}

function period(seconds) {
  if (!seconds) return "After writes";
  const units = [
    [604800, "week"],
    [86400, "day"],
    [3600, "hour"],
    [60, "minute"],
    [1, "second"],
  ];
  const [size, unit] = units.find(([each]) => seconds % each === 0) ?? units.at(-1);
  return seconds === size ? `Every ${unit}` : `Every ${seconds / size} ${unit}s`;
}

function system({ name, description, enabled, every, is_due, last_run }, hasFailed, open) {
  const run = async () => {
    try {
      const { outcome } = await call("run_system", { name });
      toast(`${capital(name)}: ${OUTCOMES[outcome][0].toLowerCase()}.`);
      go({ run: name });
    } catch (error) {
      toast(error.message, { tone: "bad" });
    }
    changed();
  };
  const state = (!enabled && ["off"]) ||
    (hasFailed && ["failing", "bad"]) ||
    (is_due && ["due", "warn"]) || ["ready", "good"];
  const toggle = { href: altered({ run: open ? null : name }), id: `report-${name}` };
  const last =
    (last_run || hasFailed) &&
    h(
      "a",
      { ...toggle, "aria-expanded": String(!!open) },
      last_run && !hasFailed ? timed(last_run) : "it failed",
    );
  return h(
    "li",
    {},
    h("div", {}, h("h3", {}, capital(name), parts.badge(...state)), h("p.muted", {}, description)),
    h("p.muted.when", {}, period(every), last && [h("br"), "Last: ", last]),
    enabled && every && parts.button("Run now", run, { id: `run-${name}` }),
    open,
  );
}

function report(run) {
  const piece = (each) => (each.id ? parts.opener("cited", each.id, each.text) : each);
  const lines = run?.report.map((line) => h("li", {}, line.map(piece)));
  const written = run?.written.map((memory) => row(memory, parts.summary(memory)));
  const some = run?.written_count > written?.length ? `, the first ${written.length}` : "";
  return h(
    "section.report",
    { "aria-label": "Its last run", tabindex: -1, "data-first": true },
    run && h("p", {}, parts.badge(...OUTCOMES[run.outcome]), " ", timed(run.at)),
    lines?.length > 0
      ? h("ul.bullets", {}, lines)
      : h("p.muted", {}, run ? "It had nothing to report." : "No report is kept."),
    written?.length > 0 && [
      h("p.caption", {}, `Also written during the run: ${counted(run.written_count)}${some}`),
      h("ol.cards", {}, written),
    ],
  );
}
