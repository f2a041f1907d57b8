import { isNewFault, type Review, type ReviewedFinding } from '../check/review.ts';
import { briefFinding, withoutRepeats, type Item } from './findings-brief.ts';
import { diffLines, section, type TextStyle } from './findings-text.ts';
import { bulleted, plain } from './text-format.ts';

export interface FixOutcome {
  /** The check of the files as they now are. */
  readonly review: Review;
  readonly fixed: readonly ReviewedFinding[];
  /** The findings whose edit was taken back, since the check of the files did not bear it out. */
  readonly undone: readonly ReviewedFinding[];
}

/** Says what `--fix` has edited, and why it has left each other fault. */
export function fixLines({ review, fixed, undone }: FixOutcome, style: TextStyle): string[] {
  const made = fixed.flatMap((finding) => [
    ...bulleted([plain(briefFinding(finding).text), plain(finding.help!)]),
    ...diffLines(finding.patch!, { ...style, verbose: true }).map((line) => `  ${line}`),
  ]);
  const left = withoutRepeats(review.findings.filter(isNewFault)).map((finding): Item => {
    const isUndone = undone.some(({ signatures }) => signatures[0] === finding.signatures[0]);
    const why = !finding.patch
      ? 'There is no checked edit for it'
      : isUndone
        ? 'Its edit was taken back: with it in the files, the fault remained or another appeared'
        : finding.patch.obstacles.length > 0
          ? `Make its edit by hand, since ${finding.patch.obstacles.join('; ')}`
          : 'Run --fix again for its edit';
    return { text: `${briefFinding(finding).text} ${why}.` };
  });
  const blocks = [
    made.length > 0 ? [`${style.colours.bold('edited')}:`, ...made] : [],
    section('not edited', left, style),
  ];
  return blocks.flatMap((lines) => (lines.length > 0 ? [...lines, ''] : []));
}
