"use strict";
const PAGE = 20;
const byId = (id) => document.getElementById(id);
const { prompts, contexts, control, stages } = JSON.parse(byId("data").textContent);
let shown = PAGE;

// Strings are appended as text nodes, so nothing here is ever parsed as markup.
function make(tag, className, ...children) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children.flat().filter(Boolean));
  return element;
}

const plain = (pieces) => (pieces || []).map(([text]) => text).join("");
const marked = (pieces) =>
  pieces.map(([text, kind]) => (kind ? make({ added: "ins", removed: "del" }[kind] || "mark", kind, text) : text));
const line = (label, className, content) => make("p", className, make("span", "label", label), content);

// The reference decides where there is one, and otherwise the judge.
function lead(answer, prompt) {
  const other = prompt.answers.find(({ arm }) => arm === control);
  if (other && "correct" in other && "correct" in answer) return answer.correct - other.correct;
  return (answer.wr ?? 0.5) - 0.5;
}

const OUTCOMES = {
  "": () => true,
  better: (answer, prompt) => lead(answer, prompt) > 0,
  worse: (answer, prompt) => lead(answer, prompt) < 0,
  wrong: (answer) => answer.correct === false,
  flagged: (answer) => answer.verdict === "flagged",
  repaired: (answer) => answer.repair || answer.descriptions,
  failed: (answer) => answer.error,
};

function scores(answer) {
  const chip = (text, tone = "") => make("span", tone, text);
  const figure = (label, value) => value !== undefined && chip(`${label} ${value.toFixed(2)}`);
  return make(
    "div",
    "scores",
    "correct" in answer && (answer.correct ? chip("✓ right", "better") : chip("✗ wrong", "worse")),
    "wr" in answer && { 1: chip("won", "better"), 0.5: chip("tied"), 0: chip("lost", "worse") }[answer.wr],
    figure("HI", answer.hi),
    figure("CQS", answer.cqs),
    answer.verdict && (figure(`${answer.verdict}, risk`, answer.risk) || chip(answer.verdict)),
  );
}

function answerRow(answer) {
  const body = make(
    "div",
    "",
    answer.repair && line("Refined", "repair aside", marked(answer.repair)),
    (answer.descriptions || []).map((text) => line("Background", "aside", text)),
    make("p", "text", marked(answer.text)),
    answer.reason && line("Judge", "aside", answer.reason),
    (answer.notes || []).map((text) => line("Note", "aside", text)),
    answer.error && line("Failed", "worse", answer.error),
  );
  return make("div", "answer", make("b", "", answer.arm), body, scores(answer));
}

function card(prompt, arm) {
  const context = contexts[prompt.context];
  const stage = prompt.stage ? ` · stage ${prompt.stage}: ${stages[prompt.stage]}` : "";
  return make(
    "article",
    "prompt card",
    make("span", "label", `Question ${prompt.id}${stage}`),
    make("h3", "", prompt.question),
    prompt.stage > 0 && line("Sabotaged", "typed", marked(prompt.typed)),
    prompt.reference.length > 0 && line("Reference", "", prompt.reference.join(" | ")),
    context && make("details", "", make("summary", "label", "Context"), make("p", "", context)),
    prompt.answers.filter((answer) => !arm || [arm, control].includes(answer.arm)).map(answerRow),
  );
}

function draw() {
  const [search, arm, stage, outcome] = ["search", "arm", "stage", "outcome"].map((id) => byId(id).value);
  const words = search.toLowerCase().split(/\s+/);
  const found = prompts.filter((prompt) => {
    const answers = prompt.answers.filter((answer) => !arm || answer.arm === arm);
    const texts = [prompt.question, plain(prompt.typed), ...prompt.reference, ...answers.map((each) => plain(each.text))];
    const text = texts.join("\n").toLowerCase();
    return (
      (!stage || prompt.stage === Number(stage)) &&
      answers.some((answer) => OUTCOMES[outcome](answer, prompt)) &&
      words.every((word) => text.includes(word))
    );
  });
  byId("count").textContent = `${found.length.toLocaleString("en")} of ${prompts.length.toLocaleString("en")} prompts.`;
  byId("prompts").replaceChildren(...found.slice(0, shown).map((prompt) => card(prompt, arm)));
  byId("more").hidden = found.length <= shown;
}

byId("filters").addEventListener("input", () => {
  shown = PAGE;
  draw();
});
byId("more").addEventListener("click", () => {
  shown += 5 * PAGE;
  draw();
});
draw();
