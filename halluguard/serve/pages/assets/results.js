// Turn the service's results into elements. Strings only ever become text nodes, never markup.

const STAGES = ["", "stage 1: punctuation and capitals", "stage 2: spelling and grammar", "stage 3: rewritten"];
const BASES = { context: "the sources", knowledge: "the local model's knowledge", samples: "samples" };

export function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children.filter(Boolean));
  return made;
}

// The service counts code points, where a JavaScript string counts UTF-16 units.
function marked(text, spans, mark) {
  const points = [...text];
  const parts = [];
  let done = 0;
  for (const span of spans) {
    parts.push(points.slice(done, span.start).join(""), mark(span));
    done = Math.max(done, span.end);
  }
  return element("p", "text", ...parts, points.slice(done).join(""));
}

const count = (number, noun) => `${number} ${noun}${number === 1 ? "" : "s"}`;
const badge = (verdict) => element("span", `badge ${verdict}`, verdict);
const note = (text) => element("small", "", text);

function risk(value) {
  if (value === null) return "";
  const percent = Math.round(100 * value);
  return `risk ${percent < 1 ? "under 1" : percent > 99 ? "over 99" : percent}%`;
}

export function showRefinement({ original, edits, stage, descriptions }) {
  const side = (tag, words) => marked(original, edits, (edit) => edit[words] && element(tag, "", edit[words]));
  const rows = edits.length
    ? [note("Typed"), side("del", "before"), note("Repaired"), side("ins", "after")]
    : [note("Typed"), element("p", "text", original)];
  rows.push(...descriptions.flatMap((description) => [note("Added"), element("p", "text", description)]));
  const changes = edits.length ? count(edits.length, "change") : "Unchanged";
  return [
    element("p", "summary", element("b", "", changes), note(STAGES[stage])),
    element("div", "diff", ...rows),
  ];
}

export function showCheck({ verdict, risk: value, reason, claims }, { answer }) {
  const tally = ["flagged", "unsure", "unchecked", "passed"]
    .map((name) => [claims.filter((claim) => claim.verdict === name).length, name])
    .filter(([number]) => number)
    .map((pair) => pair.join(" "));
  const summary = claims.length ? note(`${count(claims.length, "claim")}: ${tally.join(", ")}`) : "";
  return [
    element("p", "summary", badge(verdict), element("b", "", risk(value) || reason), summary),
    marked(answer, claims, (claim) => element("mark", claim.verdict, claim.text)),
    element("ol", "claims", ...claims.map(showClaim)),
  ];
}

function showClaim({ text, verdict, risk: value, basis, reason, evidence }) {
  return element(
    "li",
    verdict,
    element("p", "summary", badge(verdict), note(reason ?? `${risk(value)}, from ${BASES[basis]}`)),
    element("p", "", text),
    evidence && element("blockquote", "", element("b", "", `Source ${evidence.passage + 1}: `), evidence.text),
  );
}
