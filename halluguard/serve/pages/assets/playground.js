import { element, showCheck, showRefinement } from "./results.js";

const TYPING_PAUSE_MS = 600;
const field = (id) => document.getElementById(id);

async function post(route, body, signal) {
  const key = field("key")?.value.trim();
  if (key && !/^[!-~]+$/.test(key)) throw new Error("An API key is ASCII, without spaces.");
  const headers = { "Content-Type": "application/json", ...(key && { Authorization: `Bearer ${key}` }) };
  const response = await fetch(route, { method: "POST", headers, body: JSON.stringify(body), signal }).catch(() => {
    throw new Error("The service gave no answer: check that it is still running.");
  });
  if (response.ok) return response.json();
  if (response.status === 401) throw new Error("Enter the service's API key at the top of the page.");
  const refusal = await response.json().catch(() => null);
  throw new Error(refusal?.detail?.[0]?.msg ?? `The service answered ${response.status}.`);
}

// Wire a form to a route. A newer request replaces an older one, whose work the service then drops.
function connect({ form, result, route, body, show, example }) {
  const hint = [...result.children];
  let latest;

  async function send() {
    latest?.abort();
    const { signal } = (latest = new AbortController());
    const request = body();
    result.ariaBusy = "true";
    const shown = !form.checkValidity()
      ? hint
      : await post(route, request, signal).then(
          (reply) => show(reply, request),
          (error) => [element("p", "error", error.message)],
        );
    if (signal.aborted) return;
    result.replaceChildren(...shown);
    result.ariaBusy = "false";
  }

  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    await send();
    // On a phone the result is below the form.
    result.firstElementChild.scrollIntoView({ block: "nearest", behavior: "smooth" });
  });
  form.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
  });
  form.querySelector(".example").addEventListener("click", () => {
    for (const [id, text] of Object.entries(example)) field(id).value = text;
    form.requestSubmit();
  });
  return send;
}

const refine = connect({
  form: field("refine"),
  result: field("refinement"),
  route: "v1/refine",
  body: () => ({ text: field("prompt").value }),
  show: showRefinement,
  example: { prompt: "why dosnt `df.iloc[:, -1]` retrun the last colunm" },
});

let pause;
field("prompt").addEventListener("input", () => {
  clearTimeout(pause);
  pause = setTimeout(refine, TYPING_PAUSE_MS);
});

connect({
  form: field("check"),
  result: field("verdict"),
  route: "v1/check",
  body: () => ({
    answer: field("answer").value,
    question: field("question").value,
    context: field("sources").value.split(/^ *---+ *$/m).filter((passage) => passage.trim()),
  }),
  show: showCheck,
  example: {
    question: "What should I know about the Orla bridge?",
    answer: "The Orla bridge opened in 1962. It is 940 m long. Cyclists can cross it free of charge.",
    sources:
      "The Orla bridge opened in 1962, after four years of work. It is 410 m long and carries two lanes.\n" +
      "---\n" +
      "Cars pay a toll of $3 to cross the Orla bridge. Cyclists and walkers cross free of charge.",
  },
});
