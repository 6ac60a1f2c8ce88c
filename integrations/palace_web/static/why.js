// Why a hit ranked where it did.

import { h } from "./dom.js";
import { capital } from "./format.js";
import { meter } from "./parts.js";

const SIGNALS = {
  keywords: "Has the words",
  opening: "Opens with them",
  word_pairs: "Words side by side",
  phrase: "The exact phrase",
  meaning: "Close in meaning",
  paraphrase: "Same in other words",
  nearby_keywords: "Words in or near it",
  nearby_meaning: "Meaning in or near it",
  session: "Its conversation",
  answer: "Answers the question",
  raises_it: "Brings it up",
  firsthand: "Said of themselves",
  speaker: "Who said it",
  period: "From that period",
  when: "Says when",
  substance: "Has substance",
  asks_only: "Only asks",
  current: "The newer fact",
};

// A memory outside any conversation counts as a conversation of one.
const WHEN_ALONE = { session: "Matches as a whole", raises_it: "Stands alone" };

const nameOf = (signal, hit) =>
  (!hit.session && WHEN_ALONE[signal]) || (SIGNALS[signal] ?? capital(signal.replaceAll("_", " ")));

function ranked(hit) {
  const signals = Object.entries(hit.why).filter(([, value]) => Math.abs(value) >= 0.005);
  return signals.sort((a, b) => b[1] - a[1]);
}

export function inBrief(hit, best) {
  const reasons = ranked(hit)
    .filter(([, value]) => value > 0)
    .slice(0, 3);
  const names = reasons.map(([signal]) => nameOf(signal, hit)).join(" · ");
  return h("span.why", {}, meter(best > 0 ? Math.max(hit.score, 0) / best : 1), names);
}

export function inFull(hit) {
  const signals = ranked(hit);
  const most = Math.max(...signals.map(([, value]) => Math.abs(value)));
  const row = ([signal, value]) => [
    h("span", { title: signal }, nameOf(signal, hit)),
    meter(value / most, value < 0 ? "bad" : "good"),
    h("span.figure", {}, `${value < 0 ? "−" : "+"}${Math.abs(value).toFixed(2)}`),
  ];
  const total = [h("strong", {}, "Score"), h("span"), h("strong.figure", {}, hit.score.toFixed(2))];
  return h("div.bars", {}, signals.map(row), total);
}
