import { DEPLOYERS } from '../deployers/index.ts';
import type { Unseen } from '../kube/snapshot/snapshot.ts';
import type { Acceptance } from '../model/acceptance.ts';
import { distinct, distinctBy } from '../model/collections.ts';
import { sumOfCounts, type Coverage, type ReleaseCount } from '../model/coverage.ts';
import type { Note } from '../model/need.ts';
import { listed } from '../model/phrases.ts';
import type { Severity } from '../model/severity.ts';
import type { DeployerName } from '../model/stack.ts';
import { isDeployerKind } from '../needs/bootstrap.ts';
import { verdictOf, type Verdict } from '../prove/fault.ts';
import { concernsChange } from './change-notes.ts';
import type { CheckResult } from './check.ts';
import { accepts } from './findings/accepted.ts';
import { isOpen, type Finding } from './findings/finding.ts';
import type { Reordering } from './findings/order-changes.ts';
import { isFolded, severityOfFinding, type Strictness } from './findings/severity.ts';
import type { Patch } from './fixes/field-changes.ts';
import { isFault } from './phases/symptoms.ts';

/** The result for one entry point, with the notes from loading it. */
export interface EntryPointResult {
  readonly label: string;
  readonly result: CheckResult;
  readonly assumed: readonly Note[];
  readonly unread: readonly Note[];
  readonly releases?: ReleaseCount;
  readonly snapshot?: SnapshotUse;
}

/** A snapshot that a result rests on. */
export interface SnapshotUse {
  readonly file: string;
  readonly takenAt: string;
  readonly ageSeconds: number;
  readonly unseen: readonly Unseen[];
}

interface FailPolicy extends Strictness {
  readonly accept: readonly Acceptance[];
}

export interface ReviewedFinding extends Finding {
  /** Its entry point, if there are several. */
  readonly input?: string;
  readonly severity: Severity;
  /** Whether its severity is `error`. */
  readonly fails: boolean;
  /** Its `fix`, as it would be written in the files. */
  readonly patch?: Patch;
}

/** One run of `check`, as every format reports it. */
export interface Review {
  readonly checked: readonly EntryPointResult[];
  /** Accepted and fixed findings do not count. */
  readonly verdict: Verdict;
  readonly fails: boolean;
  readonly deployers: readonly DeployerName[];
  readonly under: string;
  readonly objects: number;
  readonly findings: readonly ReviewedFinding[];
  /** The open findings about deleting a whole cluster. They are not among `findings`, nor part of the verdict. */
  readonly folded: readonly ReviewedFinding[];
  readonly assumed: readonly Note[];
  readonly unread: readonly Note[];
  readonly coverage: Coverage;
  readonly snapshots: readonly SnapshotUse[];
  readonly warnings: readonly Note[];
  /** Set if an earlier revision was given. */
  readonly reordered?: readonly Reordering[];
}

export function reviewOf(checked: readonly EntryPointResult[], policy: FailPolicy): Review {
  const results = checked.map(({ result }) => result);
  const all = checked.flatMap(({ label, result }) =>
    result.findings.map((finding): ReviewedFinding => {
      const severity = severityOfFinding(finding, policy);
      return { ...finding, input: checked.length > 1 ? label : undefined, severity, fails: severity === 'error' };
    }),
  );
  const findings = all.filter((finding) => !isFolded(finding, policy));
  const deployers = distinct(results.map(({ deployer }) => deployer));
  const unread = distinctNotes(checked.flatMap((one) => one.unread));
  return {
    checked,
    verdict: verdictOf(findings.filter(isOpen)),
    fails: findings.some((finding) => finding.fails) || (!!policy.strict && unread.length > 0),
    deployers,
    under: listed(deployers.map((name) => DEPLOYERS[name].title)),
    objects: results.reduce((sum, { objects }) => sum + objects, 0),
    findings,
    folded: all.filter((finding) => isFolded(finding, policy) && isOpen(finding)),
    assumed: distinctNotes(checked.flatMap(({ assumed, result }) => [...result.assumed, ...assumed])),
    unread,
    coverage: coverageOf(checked),
    snapshots: distinctBy(
      checked.flatMap(({ snapshot }) => snapshot ?? []),
      ({ file }) => file,
    ),
    warnings: distinctNotes([
      ...idleRules(results),
      ...unusedAcceptances(all, policy),
      ...results.flatMap(({ warnings }) => warnings),
    ]),
    reordered: results.some(({ reordered }) => reordered)
      ? results.flatMap(({ reordered = [] }) => reordered)
      : undefined,
  };
}

export function isNewFault(finding: ReviewedFinding): boolean {
  return finding.fails || (isFault(finding) && isOpen(finding) && finding.change !== 'unchanged');
}

/** Leaves out what a change has no part in. A check that has no earlier revision stays whole. */
export function newPartOf(review: Review): Review {
  if (!review.reordered) return review;
  const findings = review.findings.filter((finding) => finding.change === 'new' && isOpen(finding));
  // With --strict any unread source fails the check, and a failure must show its cause.
  const failsOnUnread = review.fails && !findings.some(({ fails }) => fails);
  return {
    ...review,
    findings,
    folded: review.folded.filter(({ change }) => change === 'new'),
    unread: review.unread.filter((note) => failsOnUnread || concernsChange(note)),
    warnings: review.warnings.filter(concernsChange),
    assumed: [],
  };
}

export function isEmpty({ findings, folded, unread, warnings, reordered = [] }: Review): boolean {
  return [findings, folded, unread, warnings, reordered].every(({ length }) => length === 0);
}

function coverageOf(checked: readonly EntryPointResult[]): Coverage {
  const kinds = checked
    .flatMap(({ result }) => result.assumed)
    .flatMap(({ code, object }) => (code === 'external-kind' && object ? object.type : []))
    .filter((type) => !isDeployerKind(type));
  const counts = checked.flatMap(({ releases }) => releases ?? []);
  return { ...sumOfCounts(counts), kindsWithoutProvider: distinct(kinds).sort() };
}

function distinctNotes(notes: readonly Note[]): Note[] {
  const keyOf = ({ message, object, origin = object?.origin }: Note): string =>
    `${message} ${origin?.file} ${origin?.line}`;
  return [...new Map(notes.map((note) => [keyOf(note), note])).values()];
}

/** A rule is reported as unused only if no entry point uses it. */
function idleRules(results: readonly CheckResult[]): Note[] {
  return (results[0]?.idleRules ?? []).flatMap(({ rule: { name, origin } }) => {
    const isSame = ({ rule }: CheckResult['idleRules'][number]): boolean =>
      rule.name === name && rule.origin.line === origin.line;
    const selectors = results.map((result) => result.idleRules.find(isSame)?.selector);
    if (selectors.includes(undefined)) return [];
    const what = selectors.includes('needs') ? 'its `needs` matches nothing' : 'its `match` matches nothing';
    return { code: 'unused-rule', message: `rule ${name} has no effect: ${what} in the input`, origin };
  });
}

function unusedAcceptances(findings: readonly Finding[], { accept, phase }: FailPolicy): Note[] {
  const mayApply = (acceptance: Acceptance): boolean => !phase || acceptance.phase === phase;
  return accept
    .filter((acceptance) => mayApply(acceptance) && !findings.some((finding) => accepts(acceptance, finding)))
    .filter((acceptance) => acceptance.phase !== 'update' && !UPDATE_CODES.includes(acceptance.code))
    .map(({ code, object, origin }) => ({
      code: 'unused-acceptance',
      message: `no ${code} finding names ${object}`,
      origin,
    }));
}

/** These need an earlier revision or a snapshot, so most runs cannot tell that their acceptance is unused. */
const UPDATE_CODES = [
  'data-loss',
  'lost-in-move',
  'ownership-conflict',
  'hook-exists',
  'pruned-while-needed',
  'dropped-while-needed',
  'missing-content',
  'immutable-field',
  'stored-version-removed',
  'rollout-blocked',
  'not-on-cluster',
  'no-domain-fits',
  'missing-dependency',
  'missing-source',
  'missing-path',
  'build-failed',
];
