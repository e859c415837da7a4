"""A second implementation of the rules, on lists and names, that shares no code with the package."""

from fractions import Fraction

RANKS = ["2", "3", "4", "5", "6", "7", "8", "9", "10", "J", "Q", "K", "A"]
CARDS = [(rank, suit) for suit in "CDHS" for rank in RANKS]
PASS = 52


class NaiveMatch:
    def __init__(self, rules):
        self.rules, self.players = rules, rules.players
        self.totals = [0] * self.players
        self.rounds_played = 0
        self.over = False

    def deal(self, hands, dealer):
        self.hands = [[CARDS[card] for card in hand] for hand in hands]
        self.dealer, self.layout, self.played_by = dealer, [], {}
        self.passes = [0] * self.players
        self.lacks = [[] for _ in hands]
        if self.rules.opening == "any":
            self.seat = (dealer + 1) % self.players
        else:
            self.seat = next(s for s, hand in enumerate(self.hands) if ("7", self.rules.opening[1]) in hand)

    def fits(self, card):
        rank, suit = card
        if not self.layout and self.rules.opening != "any":
            return rank + suit == self.rules.opening
        if rank == "7":
            return True
        if self.rules.build == "up":
            row = ["7", "8", "9", "10", "J", "Q", "K", "A", "2", "3", "4", "5", "6"]
        else:
            row = RANKS if self.rules.ace == "high" else ["A", *RANKS[:-1]]
        inward = -1 if row.index(rank) > row.index("7") else 1
        return (row[row.index(rank) + inward], suit) in self.layout

    def legal(self):
        if self.over:
            return []
        cards = [card for card in self.hands[self.seat] if self.fits(card)]
        sevens = [card for card in cards if card[0] == "7"]
        if self.rules.sevens_first and sevens:
            cards = sevens
        return sorted(CARDS.index(card) for card in cards) or [PASS]

    def known_lacks(self, seat):
        return sorted({CARDS.index(card) for card in self.lacks[seat] if card not in self.layout})

    def play(self, action):
        """The rewards, and whether the round has ended."""
        assert action in self.legal()
        if action == PASS:
            self.passes[self.seat] += 1
            self.lacks[self.seat] += [card for card in CARDS if self.fits(card)]
        else:
            if self.rules.sevens_first and CARDS[action][0] != "7":
                self.lacks[self.seat] += [("7", suit) for suit in "CDHS"]
            self.hands[self.seat].remove(CARDS[action])
            self.layout.append(CARDS[action])
            self.played_by[action] = self.seat
        if self.hands[self.seat]:
            self.seat = (self.seat + 1) % self.players
            return [0] * self.players, False
        scores = self.round_scores()
        self.totals = [total + score for total, score in zip(self.totals, scores, strict=True)]
        self.rounds_played += 1
        self.over = self.rounds_played == self.rules.rounds
        return [float(reward) for reward in self.rewards(scores)], True

    def round_scores(self):
        if self.rules.scoring == "cards":
            return [len(hand) for hand in self.hands]
        if self.rules.scoring == "pips":
            faces = {"J": 10, "Q": 10, "K": 10, "A": self.rules.ace_points}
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
