import { call, changed } from "../api.js";
import { toast } from "../dialogs.js";
import { h, icon } from "../dom.js";
import { number, timed } from "../format.js";
import * as parts from "../parts.js";

const byState = (memories) =>
  Object.entries(memories)
    .map(([state, count]) => `${number(count)} ${state}`)
    .join(", ");

export async function status() {
  const now = await call("status");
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
            h("span", {}, h("strong", {}, f.name), ` ${f.message}`),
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
        "table",
        {},
        h(
          "thead",
          {},
          h(
            "tr",
            {},
            ["System", "Runs", "Last run", "State", ""].map((t) => h("th", { scope: "col" }, t)),
          ),
        ),
        h(
          "tbody",
          {},
          now.systems.map((system) => row(system, hasFailed(`system:${system.name}`))),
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

function row(system, hasFailed) {
  const {
    name,
    enabled,
    runs: [last],
  } = system;
  const run = async () => {
    try {
      const { outcome, report } = await call("run_system", { name });
      toast(`${name}: ${outcome}. ${report[0] ?? ""}`, {
        tone: outcome === "failed" ? "bad" : "plain",
      });
    } catch (error) {
      toast(error.message, { tone: "bad" });
    }
    changed();
  };
  const state = !enabled
    ? ["off"]
    : hasFailed
      ? ["failing", "bad"]
      : system.is_due
        ? ["due", "warn"]
        : ["ready", "good"];
  const cells = [
    period(system.every),
    h("span", { title: last?.report.join("\n") }, system.last_run ? timed(system.last_run) : "—"),
    parts.badge(...state),
    enabled && system.every && parts.button("Run now", run, { id: `run-${name}` }),
  ];
  const about = h("th", { scope: "row" }, name, h("p.muted", {}, system.description));
  return h(
    "tr",
    {},
    about,
    cells.map((cell) => h("td", {}, cell)),
  );
}
