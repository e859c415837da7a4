"""The input of an exported `master`, with no library: port this to your app. `champion` takes x[:266]."""


def model_input(hand, moves, players, dealer):
    """From the ids now held, and the round's actions with its passes: the input, and the legal actions."""
    x, sevens = [0] * 318, {5, 18, 31, 44}
    laid, lacks = [], [set() for _ in range(players)]

    def fitting():
        outward = {card - 1 for card in laid if 0 < card % 13 <= 5} | {
            card + 1 for card in laid if 5 <= card % 13 < 12
        }
        return (sevens | outward) - set(laid) if laid else {31}

    for position in range(52):  # the sizes as dealt
        x[220 + (dealer + 1 + position) % players] += 1
    for turn, action in enumerate(moves):
        seat = (turn - len(moves)) % players
        if action == 52:
            x[228 + seat] += 1
            lacks[seat] |= fitting()
        else:
            laid.append(action)
            x[52 + action], x[104 + action], x[266 + action] = 1, seat + 1, len(laid)
            x[220 + seat] -= 1
            if action not in sevens:
                lacks[seat] |= sevens
    for seat in range(players):
        for card in lacks[seat] & fitting():
            x[156 + 8 * seat + 2 * (card // 13) + (card % 13 >= 5)] = 1
    for card in hand:
        x[card] = 1
    x[255], x[257], x[259], x[263], x[264] = dealer, players, 1, 1, 1
    playable = set(hand) & fitting()
    return x, sorted(playable & sevens or playable or {52})
