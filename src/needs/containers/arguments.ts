interface Arguments {
  /** The words that are not flags. */
  readonly words: readonly string[];
  /** The values of each flag, by its name without dashes. A flag with no value has `true`. */
  readonly flags: ReadonlyMap<string, readonly string[]>;
}

/**
 * Splits a command line. `valued` names the flags that take a value. One of a single letter may have it attached, as in
 * `-hdb`, and may end a group, as in `-zw 1`.
 */
export function parseArguments(args: readonly string[], valued: readonly string[]): Arguments {
  const words: string[] = [];
  const flags = new Map<string, string[]>();
  const set = (name: string, value: string): unknown => flags.set(name, [...(flags.get(name) ?? []), value]);
  for (let i = 0; i < args.length && args[i] !== '--'; i++) {
    const [, dashes, name = '', value] = /^(--?)(\w[^=]*)(?:=(.*))?$/s.exec(args[i]!) ?? [];
    if (!dashes) words.push(args[i]!);
    else if (dashes === '--' || valued.includes(name))
      set(name, value ?? (valued.includes(name) ? (args[++i] ?? '') : 'true'));
    else {
      const letters = [...args[i]!.slice(1)];
      const end = letters.findIndex((letter) => valued.includes(letter));
      for (const letter of end < 0 ? letters : letters.slice(0, end)) set(letter, 'true');
      if (end >= 0) set(letters[end]!, letters.slice(end + 1).join('') || (args[++i] ?? ''));
    }
  }
  return { words, flags };
}
