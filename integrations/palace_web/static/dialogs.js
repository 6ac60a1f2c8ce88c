// Questions and notices.

import { h, put } from "./dom.js";
import { button } from "./parts.js";

const TOAST_MS = 10000;

export function toast(message, { undo, tone = "plain" } = {}) {
  const undoing = () => (notice.remove(), undo());
  const offer = undo && button(["Undo", h("kbd", { "aria-hidden": "true" }, "U")], undoing);
  const notice = h(`div.toast.${tone}`, {}, h("span", {}, message), offer);
  const toasts = document.getElementById("toasts");
  // A refusal among quick keys stays beside the notices that follow it.
  put(toasts, tone !== "bad" && toasts.querySelector(".bad"), notice);
  setTimeout(() => notice.remove(), TOAST_MS);
}

/**
 * Resolves to what `act` returned, or to nothing if it was cancelled. If `act` fails, the dialog
 * stays open with the reason, so that nothing typed is lost. With no `act` it only informs.
 * It cannot be confirmed until it is `ready`.
 */
export function ask(title, content, { label, act, tone = "primary", ready } = {}) {
  const error = h("p.error", { role: "alert" });
  let result;
  const confirm = async () => {
    cancel.disabled = true;
    try {
      result = await act();
      dialog.close();
    } catch (failure) {
      put(error, failure.message);
    }
    cancel.disabled = false;
  };
  const editor = () => dialog.querySelector("textarea");
  const hasDraft = () =>
    editor() && editor().value !== editor().defaultValue.replace(/\r\n?/g, "\n");
  const leave = () => {
    if (cancel.disabled) return;
    if (!hasDraft()) return dialog.close();
    [question.hidden, buttons.hidden] = [buttons.hidden, question.hidden];
    (question.hidden ? editor() : keep).focus();
  };
  const cancel = button(act ? "Cancel" : "Close", leave);
  const yes = act && button(label, confirm, { tone });
  const buttons = h("div.buttons", {}, cancel, yes);
  const keep = button("Keep writing", () => (hasDraft() ? leave() : dialog.close()), { tone });
  const question = h(
    "div.buttons.question",
    { hidden: true },
    h("p", { role: "status" }, "Discard what you wrote?"),
    button("Discard", () => dialog.close(), { tone: "risky" }),
    keep,
  );
  const attributes = {
    "aria-label": title,
    oncancel: (event) => (event.preventDefault(), leave()),
    onkeydown: (event) => {
      const isSaving = event.ctrlKey || event.metaKey || event.target.matches("input");
      if (event.isComposing) return;
      if (event.key === "Escape")
        leave(); // here, as a browser closes a dialog at the second Esc
      else if (event.key === "Enter" && isSaving) yes?.click();
      else return;
      event.preventDefault();
      event.stopPropagation();
    },
  };
  const dialog = h("dialog", attributes, h("h2", {}, title), content, error, buttons, question);
  if (ready) {
    yes.disabled = true;
    ready.then(
      () => (yes.disabled = false),
      (failure) => put(error, failure.message),
    );
  }
  const guard = (event) => hasDraft() && event.preventDefault();
  addEventListener("beforeunload", guard);
  document.body.append(dialog);
  dialog.showModal();
  (dialog.querySelector("textarea, input") ?? cancel).focus();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => {
      removeEventListener("beforeunload", guard);
      dialog.remove();
      resolve(result);
    });
  });
}
