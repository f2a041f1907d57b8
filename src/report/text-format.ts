import picocolors from 'picocolors';

export type Colours = ReturnType<typeof picocolors.createColors>;

export function coloursFor(stream: { isTTY?: boolean }, environment = process.env): Colours {
  const forced = !!environment.FORCE_COLOR && environment.FORCE_COLOR !== '0';
  return picocolors.createColors(!environment.NO_COLOR && (forced || (!!stream.isTTY && environment.TERM !== 'dumb')));
}

/** Puts untrusted text on one line, without the escape codes or commands that a terminal or a CI log would run. */
export function plain(text: string): string {
  return text
    .replace(/\s*[\r\n]\s*/g, ' ')
    .replace(/[\p{Cc}\u202A-\u202E\u2066-\u2069]/gu, (control) => (control === '\t' ? ' ' : '\uFFFD'))
    .replace(/^(\s*):(?=:)|#(?=#(vso)?\[)/g, '$& ');
}

export function quotedLines(text: string, margin = '  '): string[] {
  return text.split(/\r?\n/).map((line) => plain(margin + line).trimEnd());
}

export function table(rows: readonly (readonly string[])[]): string[] {
  const widths: number[] = [];
  for (const row of rows)
    row.forEach((cell, column) => (widths[column] = Math.max(widths[column] ?? 0, plain(cell).length)));
  return rows.map((row) =>
    row
      .map((cell, column) => plain(cell).padEnd(widths[column]!))
      .join('  ')
      .trimEnd(),
  );
}

/** The first `most` lines, and one that counts the rest. */
export function capped(lines: readonly string[], most: number, margin = '', hint = ''): string[] {
  return [...lines.slice(0, most), ...(lines.length > most ? [`${margin}and ${lines.length - most} more${hint}`] : [])];
}

/** One item of a list. */
export function bulleted(lines: readonly string[]): string[] {
  return lines.map((line, index) => `  ${index === 0 ? '-' : ' '} ${line}`);
}
