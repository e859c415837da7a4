// The live table. It shows the server's state, and each command names the version that it was chosen in.

const POLL_MS = 1500, STOPPED = "The server has stopped.";
let state, timer, isBusy = false, wantsReview = false, usesKeys = false;

async function request(path, body) {
  let response, answer;
  try {
    response = await fetch(path, body && {method: "POST", headers: {"Content-Type": "application/json"}, body: JSON.stringify(body)});
    answer = await response.json();
  } catch {
    const kept = state?.record ? `The game so far is in ${state.record}; go on with --from.` : "Start it with --record to keep your games.";
    return warn(`${STOPPED} ${kept}`);
  }
  if (part("trouble").textContent.startsWith(STOPPED)) state = null, warn("");
  if (response.ok) return show(answer);
  if (response.status === 409) return request("/state");
  if (path === "/step") warn(`${answer.error} Start a new game, or reload to try again.`);
  else say(answer.error[0].toUpperCase() + answer.error.slice(1), "refused");
}

async function send(command, more) {
  if (isBusy || !state) return;
  isBusy = true;
  await request(`/${command}`, {version: state.version, ...more});
  isBusy = false;
}

function warn(text) {
  Object.assign(part("trouble"), {textContent: text, hidden: !text});
}

function say(text, className = "") {
  Object.assign(part("status"), {textContent: text, className});
}

function choose(card, event) {
  if (event?.detail > 1) return;  // the second click of a double click may land on a card that has just appeared
  if (state.phase !== "turn") say("It is not your turn yet.", "refused");
  else if (card in state.refusals) say(state.refusals[card], "refused");
  else send("move", {action: card});
}

function handOf(seat) {
  const isTurn = state.phase === "turn", best = state.hint?.moves[0].action;
  const cards = [...seat.hand, ...(seat.playable.includes(PASS) || seat.passes_allowed ? [PASS] : [])].map(card => {
    const isPlayable = seat.playable.includes(card);
    const element = cardOf(card, `${isPlayable ? "playable" : isTurn ? "idle" : ""} ${card === best ? "better" : ""}`, "button");
    element.ariaDisabled = !isPlayable;
    element.title = state.refusals[card] ?? "";
    element.onclick = event => choose(card, event);
    return element;
  });
  return make("div", "hand", cards);
}

function standings() {
  const {board, sheet, rounds} = state;
  const order = board.seats.map((_, seat) => seat).sort((one, other) => board.seats[one].place - board.seats[other].place);
  const rows = order.map(seat => [
    make("span", "who", ordinal(board.seats[seat].place), badge(seat), make("span", "name", state.names[seat])),
    ...(rounds > 1 ? [`${sheet.at(-1)[seat]}`] : []), `${board.seats[seat].total}`,
  ]);
  return [tableOf(["", ...(rounds > 1 ? ["this round", "total"] : ["score"])], rows, "figures"), make("p", "note", `Scores are ${state.scoring}.`)];
}

function openReview() {
  wantsReview = true;
  send("review");
}

// What lies nearest the player: a hand, or whatever asks for an answer in its place.
function front(mover) {
  const notice = (...children) => make("div", "notice", children), single = run => event => event.detail > 1 || run();
  if (state.phase === "curtain") return notice(make("div", "buttons", button("primary", single(() => send("reveal")), `I am ${mover.name}: show my cards`)));
  if (state.phase === "round") return notice(standings(), make("div", "buttons", button("primary", single(() => send("next")), "Next round")));
  if (state.phase === "over") {
    const isWorking = state.review !== null && state.review < 1;
    return notice(standings(), make("div", "buttons",
      button("primary", single(openReview), isWorking ? `Reviewing… ${Math.round(100 * state.review)}%` : "Review the game"),
      button("", single(() => part("rematch").showModal()), "Rematch"),
      link("Download record", "/record", {download: "sevens-game.json"})),
    state.seed && make("p", "note", `To be dealt these cards again, use --seed ${state.seed}`));
  }
  const own = state.board.seats[state.viewer];
  return own && seatOf(state.board, state.viewer, handOf(own));
}

function status(mover) {
  if (state.phase === "over") return `${state.headline}!`;
  if (state.phase === "round") return state.result;
  if (state.phase === "curtain") return `Pass the screen to ${mover.name}.`;
  const latest = state.board.seats.some(seat => seat.latest !== null) ? `${state.news.at(-1).replace(/\.$/, "")}. ` : "";
  if (state.phase === "agent") return `${latest}${mover.name} is next.`;
  if (mover.playable[0] === PASS) return `${latest}No card of yours fits, so you must pass.`;
  return `${latest}Your turn: play a raised card${mover.playable.includes(PASS) ? ", or pass" : ""}.`;
}

function flyIn(seat, card) {
  const from = document.querySelector(`[data-seat="${seat}"]`), to = part("layout").querySelector(`[data-card="${spell(card)}"]`);
  if (!from || !to || matchMedia("(prefers-reduced-motion)").matches) return;
  const start = from.getBoundingClientRect(), end = to.getBoundingClientRect();
  const shift = `${start.x + start.width / 2 - end.x - end.width / 2}px ${start.y + start.height / 2 - end.y - end.height / 2}px`;
  to.animate({translate: [shift, "0 0"], zIndex: [2, 2]}, {duration: Math.min(350, +part("pace").value), easing: "ease-out"});
}

function show(next) {
  const before = state, isSame = before && next.version === before.version && !next.hint === !before.hint && next.review === before.review;
  if (isSame || next.version < before?.version) return;
  state = next;
  if (wantsReview && state.review === 1) return wantsReview = false, location.assign("/review");
  const {board, hint, viewer, phase} = state, mover = board.seats.find(seat => seat.to_move), count = board.seats.length;
  const hasHand = board.seats[viewer] && phase !== "round", [lastSeat, lastCard] = board.last_move ?? [];
  const hadFocus = part("front").contains(document.activeElement) || document.activeElement === document.body;
  document.body.dataset.phase = phase;
  fill("title", [state.title, state.rounds > 1 && ` · round ${board.round} of ${state.rounds}`, board.pot > 0 && ` · pot ${board.pot}`]);
  const seats = board.seats.map((_, at) => hasHand ? (viewer + at) % count : at).slice(hasHand ? 1 : 0);
  fill("seats", seats.map(seat => seatOf(board, seat, smallHand(board.seats[seat]))));
  drawLayout(board, card => card === lastCard && board.laid.includes(card) ? "newest" : "");
  fill("front", front(mover));
  say(status(mover), phase);
  warn(state.trouble);
  fill("values", hint && [
    make("h2", "", "Hint: ", chip(hint.moves[0].action), +hint.moves[1].loss ? " looks best" : " is as good as any"),
    movesOf(hint, action => action === hint.choice && make("small", "", ` ${hint.adviser}'s choice`)),
    make("p", "note", hint.note), make("details", "", make("summary", "", "The hidden cards"), guessesOf(hint, board)),
  ]);
  fill("sheet", make("h2", "", "Score sheet"), sheetOf(state));
  fill("goal", `Goal: ${state.goal}`);
  fill("rules", state.rules.map(sentence => make("li", "", sentence)));
  fill("news", state.news.toReversed().map(line => make("li", line.endsWith(".") ? "event" : "", line)));
  part("values").hidden = !hint;
  part("sheet").hidden = state.rounds === 1 || !state.sheet.length;
  part("hint").disabled = phase !== "turn" || mover.playable.length < 2;
  part("undo").disabled = !state.can_undo;
  if (state.title !== before?.title) part("help").open = state.moves < 2 * count;
  for (const id of ["level", "preset"]) if (part(id).length === 1) part(id).append(...state.choices[id].map(name => new Option(name)));
  if (before?.moves === state.moves - 1) flyIn(lastSeat, lastCard);
  if (usesKeys && hadFocus) part("front").querySelector(".better, .playable, .primary")?.focus();
  schedule();
}

function schedule() {
  clearTimeout(timer);
  const playable = state.board.seats[state.viewer]?.playable ?? [];
  const next = state.phase === "agent" ? ["step"]
    : state.phase === "turn" && playable.length === 1 && part("forced").checked ? ["move", {action: playable[0]}] : null;
  const isPaused = () => isBusy || document.hidden || part("rematch").open;
  if (next) timer = setTimeout(() => isPaused() ? schedule() : send(...next), +part("pace").value);
}

async function poll() {
  if (!isBusy) await request("/state");
  setTimeout(poll, wantsReview ? POLL_MS / 4 : POLL_MS);
}

function moveFocus(step) {
  const buttons = [...part("front").querySelectorAll("button, a")];
  const at = buttons.indexOf(document.activeElement);
  (at < 0 ? part("front").querySelector(".playable") ?? buttons[0] : buttons.at((at + step) % buttons.length))?.focus();
}

part("hint").onclick = () => {
  if (!state.hint) say("Working out a hint. The very first takes longer…");
  send("hint");
};
part("undo").onclick = event => event.detail > 1 || send("undo");
part("again").onclick = () => part("rematch").showModal();
part("rematch").onsubmit = event => event.submitter.value && send("rematch", {level: part("level").value, preset: part("preset").value});
for (const [id, property] of [["pace", "value"], ["forced", "checked"]]) {
  part(id)[property] = JSON.parse(localStorage.getItem(id)) ?? part(id)[property];
  part(id).onchange = () => {
    localStorage.setItem(id, JSON.stringify(part(id)[property]));
    schedule();
  };
}
document.onpointerdown = () => { usesKeys = false; };
document.onkeydown = event => {
  usesKeys = true;
  if (event.repeat && event.key === "Enter") return event.preventDefault();
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.tagName === "SELECT" || part("rematch").open) return;
  const act = {
    arrowleft: () => moveFocus(-1), arrowright: () => moveFocus(1), p: () => choose(PASS),
    h: () => part("hint").click(), u: () => part("undo").click(), n: () => part("again").click(),
  }[event.key.toLowerCase()];
  if (act) event.preventDefault(), act();
};
poll();
