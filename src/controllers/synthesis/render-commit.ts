import { writeFileSync } from 'node:fs';
import { join, posix } from 'node:path';
import { requestFromSource } from '../../app/request.ts';
import { isWritten } from '../../deployers/tideway/hook-annotations.ts';
import { shippedRules } from '../../load/config/shipped-rules.ts';
import { exportCommit } from '../../load/git/commands.ts';
import { systemClock } from '../../model/clock.ts';
import { toJsonText } from '../../model/json.ts';
import { fullNameOf } from '../../model/object.ts';
import { InputError } from '../../model/problem.ts';
import type { Desired } from '../../revision/revision.ts';
import type { SynthesisResult } from '../api/types.ts';
import { helmReleaseOf, targetNamespaceOf } from '../context/apply-request.ts';
import type { SynthesisOutput } from '../context/composition-state.ts';
import { ResourceFilter } from '../context/resource-filter.ts';
import { adviseFields, statusMessage } from '../context/status-messages.ts';
import type { RenderJob } from './render-messages.ts';
import type { RenderReads } from './render-process.ts';
import { desiredOf } from './validate-output.ts';

/** Inline Helm values are written under .git, where no commit can have a file. */
const INLINE_VALUES = '.git/spec.git.helm.values';
const MOST_RESULTS = 20;

/** Renders a commit as the command line renders a folder, with Applications followed. It reads as the tenant. */
export async function renderCommit(
  { composition, root, resourceFilter }: RenderJob,
  { cluster, ledger }: RenderReads,
): Promise<SynthesisOutput> {
  const { git, adopt, allowEmpty } = composition.spec;
  const { path: stated, helm } = git!;
  const path = posix.join('.', stated);
  const filter = new ResourceFilter(resourceFilter);
  await exportCommit(join(root, '.git'), 'HEAD', root);
  if (helm?.values) writeFileSync(join(root, INLINE_VALUES), toJsonText(helm.values));
  const files = (helm?.valueFiles ?? []).map((file) => posix.join(file.startsWith('/') ? '.' : path, file));
  const source = {
    ...{ root, confined: true, follow: true, advise: adviseFields },
    // `-` alone would be standard input.
    paths: [`./${path}`],
    namespace: targetNamespaceOf(composition),
    release: helmReleaseOf(composition).name,
    values: [...files, ...(helm?.values ? [INLINE_VALUES] : [])],
    set: helm?.set,
  };
  const finish = ({ entries, rules }: Desired): Desired => {
    if (!allowEmpty && !entries.some(({ object, virtual }) => !virtual && isWritten(object))) {
      throw new InputError(`${path} has no objects at this commit. Set spec.allowEmpty if that is meant.`);
    }
    return desiredOf(entries, rules, composition, filter);
  };
  const site = { cluster, clock: systemClock, rules: shippedRules(), advise: adviseFields };
  const options = { order: 'declared' as const, adopt, finish, ledger };
  const { request, warnings } = await requestFromSource(site, filter.stackOf(composition), source, options);
  const { desired, predecessor, generated, referencedSecrets } = request;
  const results = [
    ...warnings.map((message): SynthesisResult => ({ message: statusMessage(message), severity: 'warning' })),
    ...(generated ?? []).map(({ object, path: field }): SynthesisResult => {
      return { message: `${field.join('.')} of ${fullNameOf(object)} keeps its generated value.`, severity: 'info' };
    }),
  ];
  return {
    desired,
    results: results.slice(0, MOST_RESULTS),
    fromCluster: { predecessor, generated, referencedSecrets },
  };
}
