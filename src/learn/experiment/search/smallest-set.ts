/**
 * Given a set with which something sticks, finds a part of it that is enough and from which no member can be dropped.
 * It takes about log n questions for each member, and prefers members that come early.
 */
export async function smallestSet(
  sticking: readonly number[],
  sticks: (part: readonly number[]) => Promise<boolean>,
): Promise<number[]> {
  const members: number[] = [];
  for (let rest = sticking; rest.length > 0;) {
    let [low, high] = [1, rest.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (await sticks([...members, ...rest.slice(0, middle)])) high = middle;
      else low = middle + 1;
    }
    members.push(rest[low - 1]!);
    rest = rest.slice(0, low - 1);
    if (rest.length > 0 && (await sticks(members))) break;
  }
  return members.sort((a, b) => a - b);
}
