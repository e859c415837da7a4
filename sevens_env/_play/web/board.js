"use strict";
// Drawing that the table and the review share. Everything is added as text, so a name can never be markup.

const PASS = 52, SUITS = "♣♦♥♠", RANKS = ["2", "3", "4", "5", "6", "7", "8", "9", "10", "J", "Q", "K", "A"];
const part = id => document.getElementById(id);
const suitOf = card => SUITS[Math.floor(card / 13)];
const spell = card => card === PASS ? "pass" : RANKS[card % 13] + suitOf(card);
const ink = card => "♦♥".includes(suitOf(card)) ? "red" : "";
const counted = (number, one, many = one + "s") => `${number} ${number === 1 ? one : many}`;
const ordinal = number => number + (["", "st", "nd", "rd"][number] ?? "th");
const present = children => children.flat(Infinity).filter(child => child !== false && child != null && child !== "");

function make(tag, className, ...children) {
  const element = Object.assign(document.createElement(tag), className ? {className} : {});
  element.append(...present(children));
  return element;
}

// Relative, and with the page's token, so that it works through a tunnel or behind a proxy's prefix.
const TOKEN = new URLSearchParams(location.search).get("token") ?? "";
const FOLDER = location.pathname.replace(/\/review$|\/$/, "") + "/";
const address = name => `${location.origin}${FOLDER}${name}${TOKEN && `?token=${encodeURIComponent(TOKEN)}`}`;

const fill = (id, ...children) => part(id).replaceChildren(...present(children));
const button = (className, onclick, ...children) => Object.assign(make("button", className, ...children), {onclick});
const link = (text, href, more) => Object.assign(make("a", "button", text), {href, ...more});
const badge = seat => make("span", `badge seat-${seat}`, "ABCDEFGH"[seat]);
const chip = card => make("span", `chip ${ink(card)}`, spell(card));

function cardOf(card, className = "", tag = "div") {
  const face = card === PASS
    ? [make("span", "word", "Pass")]
    : [make("span", "corner", make("b", "", RANKS[card % 13]), make("i", "", suitOf(card))), make("span", "pip")];
  const element = make(tag, `card ${card === PASS ? "pass" : ink(card)} ${className}`, face);
  if (card !== PASS) face[1].dataset.suit = suitOf(card);
  element.dataset.card = spell(card);
  if (tag === "div") element.role = "img";
  element.ariaLabel = spell(card);
  return element;
}

// `mark` gives a card's further classes.
function drawLayout(board, mark) {
  const place = card => {
    if (board.laid.includes(card)) return cardOf(card, mark(card));
    return board.fitting.includes(card) ? cardOf(card, `fits ${mark(card)}`) : make("div", "slot");
  };
  fill("layout", board.rows.map(row => make("div", "row", row.map(place))));
}

function seatOf(board, index, hand) {
  const seat = board.seats[index], left = Math.max(seat.passes_allowed - seat.passes, 0);
  const knockedOut = seat.finish && seat.latest === PASS && !seat.size;
  const facts = seat.finish && !seat.size ? [] : [
    counted(seat.size, "card"),
    seat.passes_allowed ? `${counted(left, "pass", "passes")} left` : seat.passes > 0 && counted(seat.passes, "pass", "passes"),
  ];
  if (board.seats.some(each => each.total)) facts.push(`score ${seat.total}`);
  if (seat.is_dealer) facts.push("dealer");
  const latest = seat.finish
    ? make("span", "chip out", `${knockedOut ? "knocked out, " : ""}${ordinal(seat.finish)}`)
    : seat.latest !== null && chip(seat.latest);
  const element = make("div", `seat ${seat.to_move ? "moving" : ""}`,
    make("div", "who", badge(index), make("span", "name", seat.name), latest),
    make("div", "facts", present(facts).join(" · ")),
    hand);
  element.dataset.seat = index;
  return element;
}

function smallHand(seat, mark = () => "", extra = []) {
  if (!seat.hand) return make("div", "backs", Array.from({length: seat.size}, () => make("span")));
  return make("div", "small-hand", [...seat.hand, ...extra].map(card => cardOf(card, mark(card))));
}

function tableOf(headings, rows, className = "") {
  const line = (cells, tag) => make("tr", "", cells.map(cell => make(tag, "", cell)));
  return make("table", className,
    make("thead", "", line(headings, "th")), make("tbody", "", rows.map(cells => line(cells, "td"))));
}

// Seats are columns, under their letters, so that any number of rounds and any names fit.
function sheetOf({names, sheet, scoring}) {
  const totals = names.map((_, seat) => sheet.reduce((sum, scores) => sum + scores[seat], 0));
  const rounds = sheet.length > 1 ? sheet.map((scores, round) => [`${round + 1}`, ...scores.map(String)]) : [];
  return [
    tableOf(["round", ...names.map((_, seat) => badge(seat))], [...rounds, ["total", ...totals.map(String)]], "figures sheet"),
    make("p", "note", `Scores are ${scoring}.`),
  ];
}

// `tag` gives a move's label, if it has one.
function movesOf(values, tag) {
  const rows = values.moves.map(move => [
    [chip(move.action), tag(move.action)], move.value, [move.loss, make("small", "", ` (${move.range})`)],
  ]);
  return tableOf(["move", values.value_name, "loss"], rows, "figures");
}

function guessesOf(values, board) {
  if (!values.guesses.length) return [];
  const rows = values.guesses.map(guess => [
    [chip(guess.card), make("small", "", ` ${guess.reason}`)],
    ...guess.chances.map((chance, at) =>
      make("span", board.seats[values.others[at]].hand?.includes(guess.card) ? "holder" : "", chance)),
  ]);
  const isOpen = values.others.some(seat => board.seats[seat].hand);
  return [
    make("h3", "", "Who probably holds it"),
    make("p", "note", values.assumes, isOpen && " The true holder is boxed."),
    tableOf(["card", ...values.others.map(badge)], rows, "figures guesses"),
  ];
}
