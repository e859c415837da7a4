// The live table. It shows the server's state, and each command names the version that it was chosen in.

const POLL_MS = 1500, SLOW_MS = 4000, GIVE_UP_MS = 30000, TOAST_MS = 3500;
const REVEAL_MS = 700, SAME_PLACE_MS = 2000, FINGER_PX = 24;
let state, timer, toastTimer, revealTimer, wantsReview = false, usesKeys = false, isVeiled = false;
let waiting = 0, queue = Promise.resolve(), lasting = "";  // a warning that outlives a slow answer
let pressedIn, pressedAt, isPressing = false;  // what was on show when the finger or the key went down, and where

function unreachable() {
  const stopped = state?.is_saved ? `the game so far is in ${state.record}; go on with --from.`
    : state?.record ? `${state.record} lacks the latest moves, which could not be saved.` : "the game is gone. Start the next with --record.";
  return `The table does not answer. If the connection has dropped, the game goes on here once it is back. If the server was stopped, ${stopped}`;
}

// Gives the reason if the server refuses.
async function request(name, body) {
  let response, answer;
  const slow = setTimeout(() => part("trouble").hidden && warn("Waiting for the table to answer…", false), SLOW_MS);
  try {
    const command = body && {method: "POST", body: JSON.stringify(body), keepalive: name === "hide"};
    const headers = {"Content-Type": "application/json", "X-Sevens-Token": TOKEN};
    response = await fetch(address(name), {headers, signal: AbortSignal.timeout(GIVE_UP_MS), ...command});
    answer = await response.json();
  } catch {
    return warn(unreachable(), false), "The table does not answer.";
  } finally {
    clearTimeout(slow);
  }
  if (part("trouble").textContent !== lasting) warn(lasting), state && schedule();
  if (response.ok) return isVeiled &&= answer.phase === "turn" && name !== "reveal", show(answer);
  const reason = answer.error[0].toUpperCase() + answer.error.slice(1);
  if (response.status === 403) warn(reason, false);
  else if (response.status === 409) name === "step" || toast("The game had moved on, so that did nothing."), await request("state");
  else if (name === "step") warn(`${answer.error} Start a new game, or reload to try again.`);
  else if (name !== "rematch") toast(reason);
  return response.status === 409 ? "The game had moved on. Try again." : reason;
}

// Commands go one at a time, so none is dropped for coming while another is under way.
function send(command, more, seen = pressedIn ?? state) {
  if (!seen) return;
  // Hiding a hand gives the same turn a new version.
  const version = () => command === "reveal" && seen.phase === "curtain" && seen.moves === state.moves ? state.version : seen.version;
  waiting++;
  return queue = queue.then(() => request(command, {version: version(), ...more})).finally(() => waiting--);
}

// The hand goes at once, whatever the server is doing, and with it all that was told to its owner alone.
function hide() {
  isVeiled = true;
  show(state);
  request("hide", {version: state.version});
}

function veiled(turn) {
  const seats = turn.board.seats.map(seat => ({...seat, hand: null, playable: []}));
  return {...turn, phase: "curtain", viewer: -1, board: {...turn.board, seats}, refusals: {}, hint: null, warning: "", event: "", news: []};
}

function toast(text) {
  Object.assign(part("toast"), {textContent: text, hidden: false});
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => part("toast").hidden = true, TOAST_MS);
}

function warn(text, lasts = true) {
  if (lasts) lasting = text;
  Object.assign(part("trouble"), {textContent: text, hidden: !text});
}

function say(text, className = "") {
  Object.assign(part("status"), {textContent: text, className});
}

function choose(card, event) {
  if (event?.detail > 1) return;  // the second click of a double click may land on a card that has just appeared
  const seen = pressedIn ?? state;
  if (seen.phase !== "turn") toast(seen.phase === "curtain" ? "Show your cards first." : "It is not your turn yet.");
  else if (card in seen.refusals) say(seen.refusals[card], "refused");
  else send("move", {action: card});
}

function handOf(seat) {
  const isTurn = state.phase === "turn", best = state.hint?.moves[0].action;
  const cards = [...seat.hand, ...(seat.playable.includes(PASS) || seat.passes_allowed && seat.size ? [PASS] : [])].map(card => {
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
  if (state.review === 1) return location.assign(address("review"));
  wantsReview = true;
  send("review");
}

// It lies in its owner's own seat, and never takes the focus.
function revealButton(seat) {
  const element = button("primary reveal", event => event.detail > 1 || element.ariaDisabled === "true" || send("reveal"), "Show my cards");
  return Object.assign(element, {ariaKeyShortcuts: `${seat + 1}`, ariaLabel: `${state.names[seat]}: show my cards`});
}

// The last friend may still be tapping. So it waits a moment, and longer where that finger was.
function armReveal() {
  const element = part("seats").querySelector(".reveal");
  if (!element || !pressedAt) return;
  const box = element.getBoundingClientRect(), gaps = [box.left - pressedAt.x, pressedAt.x - box.right, box.top - pressedAt.y, pressedAt.y - box.bottom];
  element.ariaDisabled = true;
  clearTimeout(revealTimer);
  revealTimer = setTimeout(() => element.ariaDisabled = false, Math.max(...gaps) < FINGER_PX ? SAME_PLACE_MS : REVEAL_MS);
}

// What lies nearest the player: a hand, or whatever asks for an answer in its place.
function front() {
  const notice = (...children) => make("div", "notice", children), single = run => event => event.detail > 1 || run();
  if (state.phase === "curtain") return notice(make("p", "note", "The cards are hidden."));
  if (state.phase === "round") return notice(standings(), make("div", "buttons", button("primary", single(() => send("next")), "Next round")));
  if (state.phase === "over") {
    const isWorking = state.review !== null && state.review < 1;
    return notice(standings(), make("div", "buttons",
      button("primary", single(openReview), isWorking ? `Reviewing… ${Math.round(100 * state.review)}%` : "Review the game"),
      button("", single(openRematch), "Rematch"),
      link("Download record", address("record"), {download: "sevens-game.json"})),
    state.seed && make("p", "note", `To be dealt these cards again, use --seed ${state.seed}`));
  }
  const own = state.board.seats[state.viewer];
  return own && seatOf(state.board, state.viewer, handOf(own));
}

function status(mover) {
  if (state.warning && mover.playable.length === 1) return state.warning;
  if (state.phase === "over") return `${state.headline}!`;
  if (state.phase === "round") return state.result;
  if (state.phase === "curtain") return `Pass the screen to ${mover.name}, who presses the button in their seat, or the key ${state.board.seats.indexOf(mover) + 1}.`;
  const latest = state.board.seats.some(seat => seat.latest !== null) ? `${state.news.findLast(line => !line.endsWith("."))}. ` : "";
  if (state.phase === "agent") return `${latest}${mover.name} is next.`;
  if (mover.playable[0] === PASS) return `${latest}No card of yours fits, so you must pass.`;
  return `${latest}Your turn: play a raised card${mover.playable.includes(PASS) ? ", or pass" : ""}. ${state.warning}`;
}

function flyIn(seat, card) {
  const from = document.querySelector(`[data-seat="${seat}"]`), to = part("layout").querySelector(`[data-card="${spell(card)}"]`);
  if (!from || !to || matchMedia("(prefers-reduced-motion)").matches) return;
  const start = from.getBoundingClientRect(), end = to.getBoundingClientRect();
  const shift = `${start.x + start.width / 2 - end.x - end.width / 2}px ${start.y + start.height / 2 - end.y - end.height / 2}px`;
  to.animate({translate: [shift, "0 0"], zIndex: [2, 2]}, {duration: Math.min(350, +part("pace").value), easing: "ease-out"});
}

function show(next) {
  if (isVeiled && next.phase === "turn") next = veiled(next);
  const before = state, isSame = before && next.version === before.version && next.phase === before.phase && !next.hint === !before.hint && next.review === before.review;
  if (isSame || next.version < before?.version) return;
  state = next;
  if (wantsReview && state.review === 1) return wantsReview = false, location.assign(address("review"));
  const {board, hint, viewer, phase} = state, mover = board.seats.find(seat => seat.to_move), count = board.seats.length;
  const hasHand = board.seats[viewer] && phase !== "round", [lastSeat, lastCard] = board.last_move ?? [];
  const hadFocus = part("front").contains(document.activeElement) || document.activeElement === document.body;
  document.body.dataset.phase = phase;
  fill("title", [state.title, state.rounds > 1 && ` · round ${board.round} of ${state.rounds}`, board.pot > 0 && ` · pot ${board.pot}`,
    button("below", () => (part("help").open = true, part("goal").scrollIntoView()), "Rules ↓")]);
  const seats = board.seats.map((_, at) => hasHand ? (viewer + at) % count : at).slice(hasHand ? 1 : 0);
  const isAsked = seat => phase === "curtain" && board.seats[seat].to_move;
  fill("seats", seats.map(seat => seatOf(board, seat, isAsked(seat) ? revealButton(seat) : smallHand(board.seats[seat]))));
  drawLayout(board, card => card === lastCard && board.laid.includes(card) ? "newest" : "");
  fill("front", front());
  say(status(mover), state.warning ? "refused" : phase);
  fill("event", state.event);
  warn(state.trouble);
  fill("values", hint && [
    make("h2", "", "Hint: ", chip(hint.moves[0].action), +hint.moves[1].loss ? " looks best" : " is as good as any"),
    movesOf(hint, action => action === hint.choice && make("small", "", ` ${hint.adviser}'s choice`)),
    make("p", "note", hint.note), make("details", "", make("summary", "", "The hidden cards"), guessesOf(hint, board)),
  ]);
  fill("sheet", make("h2", "", "Score sheet"), sheetOf(state));
  fill("goal", `Goal: ${state.goal}`);
  fill("about", state.about);
  fill("rules", state.rules.map(sentence => make("li", "", sentence)));
  fill("news", state.news.toReversed().map(line => make("li", line.endsWith(".") ? "event" : "", line)));
  part("values").hidden = !hint;
  part("sheet").hidden = state.rounds === 1 || !state.sheet.length;
  part("hint").ariaDisabled = phase !== "turn" || mover.playable.length < 2;
  part("undo").ariaDisabled = !state.undo;
  part("hide").ariaDisabled = phase !== "turn";
  part("hide").hidden = state.people < 2;
  fill("undone", state.undo.replace(/^(.{4}).{2,}('s \S+)$/u, "$1…$2"));
  part("undo").title = state.undo && `Take back ${state.undo}, and the moves after it`;
  if (state.title !== before?.title) part("help").open = state.moves < 2 * count;
  const choices = {level: state.choices.level, preset: Object.keys(state.choices.preset)};
  for (const id in choices) if (part(id).length === 1) part(id).append(...choices[id].map(name => new Option(name)));
  if (["round", "over"].includes(before?.phase) && phase !== before.phase) scrollTo(0, 0), part("felt").scrollTop = 0;
  part("seats").querySelector(".reveal")?.parentElement.scrollIntoView({block: "nearest"});
  part("seats").querySelector(".reveal")?.scrollIntoView({block: "nearest"});
  armReveal();
  if (before?.moves === state.moves - 1) flyIn(lastSeat, lastCard);
  if (usesKeys && hadFocus && phase !== "curtain") part("front").querySelector(".better, .playable, .primary")?.focus();
  schedule();
}

function schedule() {
  clearTimeout(timer);
  const playable = state.board.seats[state.viewer]?.playable ?? [];
  const next = state.phase === "agent" ? ["step"]
    : state.phase === "turn" && playable.length === 1 && part("forced").checked && !state.holds_forced ? ["move", {action: playable[0]}] : null;
  const isPaused = () => waiting || isPressing || document.hidden || part("rematch").open;
  if (next) timer = setTimeout(() => isPaused() ? schedule() : send(next[0], next[1], state), +part("pace").value);
}

async function poll() {
  if (!waiting && !isPressing) await request("state");
  setTimeout(poll, wantsReview ? POLL_MS / 4 : POLL_MS);
}

function moveFocus(step) {
  const buttons = [...part("felt").querySelectorAll("button:not(.below), a")];
  const at = buttons.indexOf(document.activeElement);
  (at < 0 ? part("front").querySelector(".playable") ?? buttons[0] : buttons.at((at + step) % buttons.length))?.focus();
}

function openRematch() {
  part("rematch").firstElementChild.reset();
  fill("preset-note", state.about);
  const isUnfinished = state.phase !== "over" && state.moves > 0;
  const fate = state.is_saved ? `It stays in ${state.record}, and --from goes on with it.` : "It is not saved, and will be lost.";
  fill("rematch-note", isUnfinished && `This game is not over. ${fate}`);
  fill("deal", isUnfinished ? "Leave it and deal" : "Deal");
  part("rematch").showModal();
}

// A control that cannot act says why, and still takes the press.
function control(id, reason, act) {
  part(id).onclick = event => event.detail > 1 || (part(id).ariaDisabled === "true" ? toast(reason) : act());
}

control("hint", "A hint is for a choice on your own turn.", () => {
  if (!state.hint) say("Working out a hint. The very first takes longer…");
  send("hint");
});
control("undo", "There is no move to take back.", () => send("undo"));
control("hide", "No hand is on show.", hide);
control("again", "", openRematch);
part("preset").onchange = () => fill("preset-note", state.choices.preset[part("preset").value] ?? state.about);
part("rematch").onsubmit = async event => {
  if (!event.submitter.value) return;
  event.preventDefault();
  if (part("deal").ariaBusy === "true") return;
  part("deal").ariaBusy = true;
  const refusal = await send("rematch", {level: part("level").value, preset: part("preset").value});
  part("deal").ariaBusy = false;
  refusal ? fill("rematch-note", refusal) : part("rematch").close();
};
for (const [id, property] of [["pace", "value"], ["forced", "checked"]]) {
  part(id)[property] = JSON.parse(localStorage.getItem(id)) ?? part(id)[property];
  part(id).onchange = () => {
    localStorage.setItem(id, JSON.stringify(part(id)[property]));
    schedule();
  };
}
document.onpointerdown = event => {
  usesKeys = false, isPressing = true, pressedIn = state, pressedAt = {x: event.clientX, y: event.clientY};
  if (event.target.matches(".reveal[aria-disabled=true]")) armReveal();
};
document.onpointerup = document.onpointercancel = window.onblur = () => { isPressing = false; };
document.onclick = () => { pressedIn = undefined; };
document.onkeydown = event => {
  usesKeys = true, pressedIn = pressedAt = undefined;
  if (event.repeat && !/^(Arrow|Page|Tab)/.test(event.key)) return event.preventDefault();
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.tagName === "SELECT" || part("rematch").open) return;
  const act = {
    arrowleft: () => moveFocus(-1), arrowright: () => moveFocus(1), p: () => choose(PASS),
    h: () => part("hint").click(), u: () => part("undo").click(), n: () => part("again").click(),
    escape: () => state.people > 1 && part("hide").click(),
    ...(state?.phase === "curtain" && {[part("seats").querySelector(".reveal").ariaKeyShortcuts]: () => send("reveal")}),
  }[event.key.toLowerCase()];
  if (act) event.preventDefault(), act();
};
poll();
