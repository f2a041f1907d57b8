import manifest from '../../../package.json' with { type: 'json' };
import { readBaseline, writeBaseline } from '../../app/baseline-file.ts';
import { check } from '../../check/check.ts';
import { knownFaultsOf } from '../../check/findings/accepted.ts';
import { isOpen } from '../../check/findings/finding.ts';
import { reviewOf, type Checked, type Review } from '../../check/review.ts';
import { shippedRules } from '../../load/config/shipped-rules.ts';
import { loadInputs, loadInputsAt, type Input, type LoadOptions } from '../../load/input.ts';
import type { Phase } from '../../model/graph.ts';
import type { Note } from '../../model/need.ts';
import { InputError, throwIfAny } from '../../model/problem.ts';
import type { Settings } from '../../model/settings.ts';
import type { Stack } from '../../model/stack.ts';
import { DEFAULT_WIDTH } from '../../report/chain.ts';
import { findingsGithub } from '../../report/findings-github.ts';
import { findingsJson } from '../../report/findings-json.ts';
import { findingsMarkdown } from '../../report/findings-markdown.ts';
import { findingsText } from '../../report/findings-text.ts';
import { coloursFor, counted, plain } from '../../report/terminal.ts';
import type { DeployerChoice } from '../check-commands.ts';
import type { InputFlags } from '../options/common.ts';
import type { ReportFlag } from '../report-option.ts';
import { printJson, printLines } from '../terminal/output.ts';

export interface ReviewFlags extends InputFlags {
  readonly namespace: string;
  readonly as?: DeployerChoice;
  readonly phase?: Phase;
  readonly against?: string;
  readonly strict?: boolean;
  readonly baseline?: string;
  readonly updateBaseline?: boolean;
  readonly wait: boolean;
  readonly waitForJobs?: boolean;
}

interface Flags extends ReviewFlags, ReportFlag {
  readonly format: 'text' | 'json' | 'sarif' | 'github' | 'markdown';
  readonly verbose?: boolean;
}

const NARROWEST = 60;

export async function run(paths: string[], flags: Flags): Promise<number> {
  const { phase, against, baseline: file, updateBaseline, report } = flags;
  if (phase === 'update' && against === undefined)
    throw new InputError('--phase update needs --against, for the revision to update from');
  if (updateBaseline && (file === undefined || against !== undefined || phase)) {
    throw new InputError('--update-baseline needs --baseline FILE, and takes neither --against nor --phase');
  }
  if (updateBaseline && report) throw new InputError('--update-baseline writes no report, so it takes no --report');
  const review = await reviewed(paths, flags);

  if (updateBaseline) {
    const known = knownFaultsOf(review.findings.filter(isOpen));
    writeBaseline(file!, known);
    console.error(
      `Wrote ${counted(known.deadlock.length + known.race.length, 'entry', 'entries')} to ${plain(file!)}.`,
    );
    return 0;
  }
  await print(review, flags);
  if (report) {
    const { writeReport, reviewReport } = await import('../terminal/report-file.ts');
    writeReport(report, reviewReport(review, paths.join(' ')));
  }
  return review.fails ? 1 : 0;
}

export async function reviewed(paths: string[], flags: ReviewFlags): Promise<Review> {
  const { namespace, rules, root, values, set, phase, against, baseline: file, updateBaseline } = flags;
  const baseline = file === undefined || updateBaseline ? undefined : { ...readBaseline(file), file };
  const options: LoadOptions = {
    paths,
    namespace,
    rules,
    root,
    values,
    set,
    as: flags.as?.name,
    follow: true,
    lenient: true,
  };
  const inputs = await loadInputs(options);
  throwIfAny(inputs.flatMap(({ remarks }) => remarks.problems));
  if (inputs.every((input) => input.root.objects.length === 0 && input.remarks.unread.length === 0)) {
    throw new InputError(`there is no manifest in ${paths.join(', ')}`);
  }
  const earlier = against === undefined ? undefined : await loadInputsAt(against, options);

  const checked = inputs.map((input): Checked => {
    const { label, config, remarks } = input;
    const former =
      earlier &&
      formerOf(
        input,
        inputs.length === 1 && earlier.length === 1 ? earlier[0] : earlier.find((one) => one.label === label),
      );
    const result = check(input.root, {
      rules: [...shippedRules(), ...config.rules],
      settings: withFlags(input.settings, flags),
      phases: phase && [phase],
      accept: config.accept,
      before: former?.root,
      baseline,
    });
    return { label, result, assumed: [...remarks.assumed, ...(former?.notes ?? [])], unread: remarks.unread };
  });
  return reviewOf(checked, {
    strict: flags.strict,
    phase,
    accept: inputs.flatMap(({ config }) => config.accept),
  });
}

/** What cannot be read of the earlier revision is no fault of this one, so it is only noted. */
function formerOf({ root }: Input, former: Input | undefined): { root: Stack; notes: Note[] } {
  const notes = (former?.remarks.problems ?? []).map(({ message, file }) => ({
    code: 'earlier-revision',
    message: `The earlier revision was read in part: ${file === undefined ? '' : `${file}: `}${message}`,
  }));
  return { root: former?.root ?? { ...root, objects: [], children: [] }, notes };
}

function withFlags({ argocd, helm }: Settings, { as, wait, waitForJobs }: ReviewFlags): Settings {
  const [major, minor = 0] = as?.version?.split('.').map(Number) ?? [];
  const version = as?.name === 'helm' && major ? (major as 3 | 4) : helm.version;
  const waiting = version === helm.version || helm.wait === 'none' ? helm.wait : version === 3 ? 'legacy' : 'watcher';
  return {
    argocd: as?.name === 'argocd' && major !== undefined ? { ...argocd, version: [major, minor] } : argocd,
    helm: { version, wait: wait ? waiting : 'none', waitForJobs: waitForJobs ?? helm.waitForJobs },
  };
}

async function print(review: Review, { format, verbose }: Flags): Promise<void> {
  switch (format) {
    case 'json':
      return printJson(findingsJson(review));
    case 'sarif':
      return printJson((await import('../../report/findings-sarif.ts')).findingsSarif(review, manifest.version));
    case 'github':
      return printLines(findingsGithub(review));
    case 'markdown':
      return printLines(findingsMarkdown(review));
    case 'text': {
      const width = Math.max(process.stdout.columns || DEFAULT_WIDTH, NARROWEST);
      return printLines(findingsText(review, { colours: coloursFor(process.stdout), width, verbose }));
    }
  }
}
