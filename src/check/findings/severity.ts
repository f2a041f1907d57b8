import type { Phase } from '../../model/graph.ts';
import type { Severity, SeveritySetting } from '../../model/severity.ts';
import { isFault } from '../phases/symptoms.ts';
import { isOpen, type Finding } from './finding.ts';

/** The flags of `check` that decide what fails. */
export interface Strictness {
  readonly strict?: boolean;
  readonly phase?: Phase;
}

/** Returns the level that tideway.yaml gives a finding. The last entry that matches wins. */
export function levelOf(finding: Finding, settings: readonly SeveritySetting[]): SeveritySetting['level'] | undefined {
  return settings.findLast(
    ({ code = finding.code, phase = finding.phase }) => code === finding.code && phase === finding.phase,
  )?.level;
}

export function severityOfFinding(finding: Finding, strictness: Strictness): Severity {
  const { level, change } = finding;
  const mayFail = isOpen(finding) && change !== 'unchanged';
  if (mayFail && (level ? level === 'error' : failsByDefault(finding, strictness))) return 'error';
  // A guess that an install or an update cannot finish deserves more notice than a retry does.
  const mayStick = finding.guess && finding.kind === 'unproven' && finding.phase !== 'teardown';
  return level || isFault(finding) || mayStick ? 'warning' : 'note';
}

/** Many teams never tear down, so a teardown race fails only on request, or when a change introduces it. */
function failsByDefault(finding: Finding, { strict, phase }: Strictness): boolean {
  if (!isFault(finding) || isFolded(finding, { phase })) return false;
  const isTeardownRace = finding.kind === 'race' && finding.phase === 'teardown';
  return !isTeardownRace || finding.change === 'new' || !!strict || phase === 'teardown';
}

/** Whether a finding is only counted, since it is about deleting a whole cluster and nobody asked about that. */
export function isFolded({ wholeCluster, level }: Finding, { phase }: Strictness): boolean {
  return !!wholeCluster && phase !== 'teardown' && level !== 'error';
}
