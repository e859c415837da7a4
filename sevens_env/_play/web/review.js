// The review. Frames are the position before each move, and the end of each round.

const story = JSON.parse(part("story").textContent), steps = story.frames;
const SVG = part("graph").firstChild.namespaceURI;
const SIGNS = {inaccuracy: "?!", mistake: "?", blunder: "??"};
let at = 0, followed = story.curves[0]?.seat, picked = null, openTab;
const isPicked = step => picked === null || step.seat === picked;
const isMistake = step => step.grade && isPicked(step), isChoice = step => step.values && isPicked(step);
// An agent's review has one player, whichever seat it had.
const costliest = new Set([...Map.groupBy(steps.filter(isMistake), step => story.curves.length && step.seat).values()]
  .map(own => own.reduce((worst, step) => step.loss > worst.loss ? step : worst)));

const worstTag = step => costliest.has(step) && make("span", "tag costliest", story.curves.length ? "costliest for this seat" : "costliest");
const sign = step => step.grade && make("span", `sign ${step.grade}`, SIGNS[step.grade]);

function shape(tag, attributes, ...children) {
  const element = document.createElementNS(SVG, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

function drawGraph() {
  if (!story.curves.length) return;
  const x = index => 100 * index / Math.max(steps.length - 1, 1), y = chance => 97 - 94 * chance;
  const path = curve => curve.points.map(([index, chance]) => `${x(index)},${y(chance)}`).join(" ");
  const own = story.curves.find(curve => curve.seat === followed);
  const upright = (index, name) => shape("line", {class: name, x1: x(index), x2: x(index), y1: 0, y2: 100});
  const plot = make("div", `plot seat-${followed}`, shape("svg", {viewBox: "0 0 100 100", preserveAspectRatio: "none", role: "img", "aria-label": "Chance to win"},
    shape("line", {class: "grid", x1: 0, x2: 100, y1: 50, y2: 50}),
    ...steps.flatMap((step, index) => step.number ? [] : [upright(index, "grid")]),
    shape("polygon", {points: `0,100 ${path(own)} ${x(own.points.at(-1)[0])},100`}),
    ...story.curves.map(curve => shape("polyline", {class: `seat-${curve.seat} ${curve === own ? "own" : ""}`, points: path(curve)})),
    upright(at, "cursor")));
  plot.onclick = event => show(Math.round((event.clientX - plot.getBoundingClientRect().x) / plot.clientWidth * (steps.length - 1)));
  steps.forEach((step, index) => {
    if (!step.grade || step.seat !== followed) return;
    const dot = button(`dot ${step.grade} ${costliest.has(step) ? "costliest" : ""}`, event => (event.stopPropagation(), show(index)));
    dot.ariaLabel = dot.title = `Move ${step.number}: ${step.grade}`;
    Object.assign(dot.style, {left: `${x(index + 1)}%`, top: `${y(own.points.find(point => point[0] === index + 1)[1])}%`});
    plot.append(dot);
  });
  const legend = story.curves.map(({seat}) => {
    const choice = button("follow", () => (pick(seat === picked ? null : seat), part("graph").querySelector("[aria-pressed=true]").focus()), badge(seat));
    return Object.assign(choice, {ariaPressed: seat === followed, title: story.names[seat], ariaLabel: story.names[seat]});
  });
  fill("graph", make("div", "axes", make("div", "ticks", ["100%", "50%", "0%"].map(text => make("span", "", text))), plot),
    make("div", "legend", make("span", "note", picked === null ? "Chance to win, as each seat could judge it"
      : `Only ${story.names[picked]}'s choices and mistakes. Press the letter again for everyone's.`), make("span", "", legend)));
}

// On a phone, the lists lie below the board.
function showBoard() {
  const {top} = part("layout").getBoundingClientRect(), {bottom} = (part("seats").querySelector(".moving") ?? part("layout")).getBoundingClientRect();
  if (top < 0 || bottom > Math.min(innerHeight, part("stepper").getBoundingClientRect().top)) part("middle").scrollIntoView();
}

// null is every seat.
function pick(seat) {
  picked = seat, followed = seat ?? followed;
  part("decision").disabled = !steps.some(isChoice);
  part("mistake").disabled = !steps.some(isMistake);
  showTab(openTab);
  const [worst] = steps.filter(isMistake).sort((one, other) => other.loss - one.loss);
  if (story.curves.length) followed = worst?.seat ?? followed;
  if (steps.length) show(worst ? steps.indexOf(worst) : at);
}

function seatPicker() {
  const choices = [new Option("everyone", ""), ...story.curves.map(({seat}) => new Option(story.names[seat], seat, false, seat === picked))];
  const select = Object.assign(make("select", "", choices), {id: "seat"});
  select.onchange = () => (pick(select.value === "" ? null : +select.value), part("seat").focus());
  return make("label", "picker", "Mistakes of", select);
}

function jump(index, className, ...children) {
  const element = button(`jump ${className}`, () => (show(index), showBoard()), ...children);
  element.dataset.step = index;
  return element;
}

function moveList() {
  const rounds = Map.groupBy(steps.entries(), ([, step]) => step.board.round), players = story.names.length;
  return [...rounds].map(([round, entries]) => {
    const cells = entries.filter(([, step]) => step.number).map(([index, step]) => {
      const cell = jump(index, `${step.values ? "chosen" : ""} ${ink(step.action)}`, spell(step.action), sign(step));
      return cell.style.gridColumn = step.seat + 1, cell;
    });
    const grid = make("div", "move-grid", story.names.map((_, seat) => badge(seat)), cells), [index, last] = entries.at(-1);
    grid.style.setProperty("--players", players);
    return [story.rounds > 1 && make("h3", "", `Round ${round}`), grid, !last.number && jump(index, "wide event", last.caption)];
  });
}

function mistakeList() {
  const listed = steps.map((step, index) => isMistake(step) && jump(index, "wide", sign(step),
    make("span", "", `${step.game === undefined ? "Move" : `Game ${step.game}, move`} ${step.number}: ${step.caption} `, chip(step.better), ` was better by ${step.cost}.`,
      worstTag(step))));
  return [story.curves.length > 1 && seatPicker(), steps.some(isMistake) ? listed : make("p", "", "No move was a clear mistake.")];
}

function results() {
  const seats = story.curves.map(({seat}) => {
    const own = steps.filter(step => step.seat === seat);
    const counts = [own.filter(step => step.values), ...Object.keys(SIGNS).map(grade => own.filter(step => step.grade === grade))];
    return [make("span", "who", badge(seat), make("span", "name", story.names[seat])), ...counts.map(each => `${each.length}`)];
  });
  return [
    story.tables.map(table => [tableOf(table.headings, table.rows, "figures prose"), make("p", "note", table.note)]),
    seats.length > 0 && tableOf(["", "choices", ...Object.keys(SIGNS).map(grade => sign({grade}))], seats, "figures"),
    make("p", "note", "?! is an inaccuracy, ? a mistake, and ?? a blunder."),
    story.sheet.length > 0 && sheetOf(story),
  ];
}

function hiddenCards() {
  const step = steps[at];
  if (!step?.values) return make("p", "", "Step to a choice, to see what its player could work out.");
  return [guessesOf(step.values, step.board), make("p", "note", step.values.note)];
}

const TABS = {
  ...(story.curves.length ? {Moves: moveList} : {}),
  Mistakes: mistakeList,
  Guesses: hiddenCards,
  Results: results,
  Rules: () => [make("h3", "", story.goal), make("p", "", story.about), make("ul", "", story.rules.map(sentence => make("li", "", sentence)))],
};

function showTab(name) {
  openTab = name;
  for (const tab of part("tabs").children) tab.ariaSelected = tab.textContent === name;
  fill("tab", TABS[name]());
  markStep();
}

function markStep() {
  part("tab").querySelector("[aria-current]")?.removeAttribute("aria-current");
  const current = part("tab").querySelector(`[data-step="${at}"]`);
  if (!current) return;
  current.ariaCurrent = "true";
  const {top, bottom} = current.getBoundingClientRect(), view = part("tab").getBoundingClientRect();
  if (top < view.top || bottom > view.bottom) part("tab").scrollTop += top - view.top - view.height / 2;
}

function show(index) {
  at = Math.max(0, Math.min(index, steps.length - 1));
  const step = steps[at], {board, values} = step;
  const mark = card => card === step.action ? "played" : card === step.better ? "better" : "";
  const extra = [step.action, step.better].includes(PASS) ? [PASS] : [];
  fill("title", [story.title, story.rounds > 1 && ` · round ${board.round} of ${story.rounds}`, board.pot > 0 && ` · pot ${board.pot}`]);
  drawLayout(board, mark);
  fill("seats", board.seats.map((seat, index) =>
    seatOf(board, index, seat.to_move ? smallHand(seat, card => mark(card) || (seat.playable.includes(card) ? "" : "idle"), extra) : smallHand(seat))));
  fill("caption", sign(step), step.number && `${step.number}. `, step.caption,
    step.grade && ` ${step.grade === "inaccuracy" ? "An" : "A"} ${step.grade}: ${spell(step.better)} was better by ${step.cost}.`,
    worstTag(step));
  const isForced = board.seats[step.seat]?.hand;
  fill("values", values
    ? movesOf(values, action => mark(action) && make("span", `tag ${mark(action)}`, mark(action)))
    : step.number ? make("p", "note", isForced ? "This was the only legal move." : "This seat is not reviewed.")
    : story.sheet.length >= board.round ? sheetOf({...story, sheet: story.sheet.slice(0, board.round)}) : make("p", "note", step.caption));
  drawGraph();
  openTab === "Guesses" ? showTab(openTab) : markStep();
}

function following(test) {
  const later = steps.findIndex((step, index) => index > at && test(step));
  return later < 0 ? steps.findIndex(test) : later;
}

const MOVES = {
  first: () => 0, back: () => at - 1, next: () => at + 1, last: () => steps.length,
  decision: () => following(isChoice), mistake: () => following(isMistake),
};
for (const [id, target] of Object.entries(MOVES)) part(id).onclick = () => (show(target()), showBoard());
document.onkeydown = event => {
  const id = {Home: "first", ArrowLeft: "back", ArrowRight: "next", End: "last", c: "decision", m: "mistake"}[event.key];
  if (id && steps.length && !event.altKey && !event.ctrlKey && !event.metaKey) event.preventDefault(), part(id).click();
};
if (location.hostname && location.pathname.endsWith("/review")) {
  fill("links", link("Back to the table", address("")), link("Save review", address("review"), {download: "sevens-review.html"}));
}
fill("title", story.title);
fill("headline", story.headline);
fill("tabs", Object.keys(TABS).map(name => Object.assign(button("", () => showTab(name), name), {role: "tab"})));
openTab = story.curves.length ? "Moves" : "Results";
part("felt").hidden = part("values").hidden = !steps.length;
pick(null);
