"""A second implementation of the rules, on lists and names, that shares no code with the package."""

from fractions import Fraction

RANKS = ["2", "3", "4", "5", "6", "7", "8", "9", "10", "J", "Q", "K", "A"]
CARDS = [(rank, suit) for suit in "CDHS" for rank in RANKS]
PASS = 52


def deck_for(suits, ranks):
    low, high = ("2", "A") if ranks == "all" else ranks.split("-")
    kept = RANKS[RANKS.index(low) : RANKS.index(high) + 1]
    return [number for number, (rank, suit) in enumerate(CARDS) if suit in suits and rank in kept]


class NaiveMatch:
    def __init__(self, rules):
        self.rules, self.players = rules, rules.players
        self.deck = [CARDS[card] for card in deck_for(rules.suits, rules.ranks)]
        self.totals = [0] * self.players
        self.rounds_played = 0
        self.over = False

    def deal(self, hands, dealer):
        self.hands = [[CARDS[card] for card in hand] for hand in hands]
        self.dealer, self.layout, self.plays, self.played_by = dealer, [], [], {}
        self.passes, self.finish = [0] * self.players, [0] * self.players
        self.lacks = [[] for _ in hands]
        if self.rules.opening == "any":
            self.seat = (dealer + 1) % self.players
        else:
            opener = ("7", "D" if self.rules.opening == "laid" else self.rules.opening[1])
            self.seat = next(seat for seat, hand in enumerate(self.hands) if opener in hand)
        for seat, hand in enumerate(self.hands if self.rules.opening == "laid" else []):
            self.put_down(seat, [card for card in hand if card[0] == "7"])

    def put_down(self, seat, cards):
        for card in list(cards):
            self.hands[seat].remove(card)
            self.layout.append(card)
            self.played_by[CARDS.index(card)] = seat

    def fits(self, card):
        rank, suit = card
        if not self.layout and self.rules.opening != "any":
            return rank + suit == self.rules.opening
        if self.rules.build == "up":
            row = ["7", "8", "9", "10", "J", "Q", "K", "A", "2", "3", "4", "5", "6"]
        else:
            row = RANKS if self.rules.ace == "high" else ["A", *RANKS[:-1]]
        low, high = sorted([row.index(rank), row.index("7")])
        return all((other, suit) in self.layout for other in row[low : high + 1] if other != rank)

    def may_choose_to_pass(self):
        return bool(self.layout) and self.passes[self.seat] < self.rules.passes

    def legal(self):
        if self.over:
            return []
        cards = [card for card in self.hands[self.seat] if self.fits(card)]
        sevens = [card for card in cards if card[0] == "7"]
        if self.rules.sevens_first and sevens:
            cards = sevens
        return sorted(CARDS.index(card) for card in cards) + [PASS] * (not cards or self.may_choose_to_pass())

    def known_lacks(self, seat):
        return sorted({CARDS.index(card) for card in self.lacks[seat] if card not in self.layout})

    def play(self, action):
        """The rewards, and whether the round has ended."""
        assert action in self.legal()
        seat, free = self.seat, [at for at in range(1, self.players + 1) if at not in self.finish]
        if action == PASS:
            if not self.may_choose_to_pass():
                self.lacks[seat] += [card for card in self.deck if self.fits(card)]
            if self.rules.knockout and self.passes[seat] == self.rules.passes:
                self.put_down(seat, self.hands[seat])
            self.passes[seat] += 1
        else:
            if self.rules.sevens_first and CARDS[action][0] != "7":
                self.lacks[seat] += [card for card in self.deck if card[0] == "7"]
            self.put_down(seat, [CARDS[action]])
            self.plays.append(CARDS[action])
        playing = [other % self.players for other in range(seat + 1, seat + 1 + self.players)]
        playing = [other for other in playing if self.hands[other]]
        if self.rules.scoring == "order" and not self.hands[seat]:
            self.finish[seat] = free.pop(-1 if action == PASS else 0)
        if len(playing) > (1 if self.rules.scoring == "order" else self.players - 1):
            self.seat = playing[0]
            return [0] * self.players, False
        if self.rules.scoring == "order":
            (self.finish[playing[0]],) = free
        scores = self.round_scores()
        self.totals = [total + score for total, score in zip(self.totals, scores, strict=True)]
        self.rounds_played += 1
        self.over = self.rounds_played == self.rules.rounds
        return [float(reward) for reward in self.rewards(scores)], True

    def round_scores(self):
        if self.rules.scoring == "order":
            return list(self.finish)
        if self.rules.scoring == "cards":
            return [len(hand) for hand in self.hands]
        if self.rules.scoring == "pips":
            faces = {"J": 10, "Q": 10, "K": 10, "A": self.rules.ace_points}
            faces |= {"J": 11, "Q": 12, "K": 13} if self.rules.courts == "rank" else {}
            return [sum(faces.get(rank) or int(rank) for rank, _ in hand) for hand in self.hands]
        chips = [-1 - passes for passes in self.passes]
        chips[self.seat] -= sum(chips)
        for seat, hand in enumerate(self.hands):
            chips[seat] -= len(hand)
            chips[self.seat] += len(hand)
        return chips

    def places(self):
        ordered = sorted(self.totals, reverse=self.rules.scoring == "chips")
        return [ordered.index(total) + 1 for total in self.totals]

    def rewards(self, scores):
        n = self.players
        if self.rules.reward == "score":
            return scores if self.rules.scoring == "chips" else [Fraction(sum(scores), n) - s for s in scores]
        if not self.over:
            return [0] * n
        prizes = [1] + [Fraction(-1, n - 1)] * (n - 1)
        if self.rules.reward == "rank":
            prizes = [1 - Fraction(2 * index, n - 1) for index in range(n)]
        places = self.places()
        return [sum(prizes[p - 1 : p - 1 + places.count(p)]) / Fraction(places.count(p)) for p in places]
