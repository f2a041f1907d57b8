import { mkdirSync, writeFileSync } from 'node:fs';
import { join, posix } from 'node:path';
import { requestFromSource } from '../../app/request.ts';
import { isWritten } from '../../deployers/own/bring-up.ts';
import type { Ledger } from '../../engine/ledger/read.ts';
import type { Desired } from '../../engine/revision.ts';
import { toJsonText } from '../../model/json.ts';
import { fullNameOf } from '../../model/object.ts';
import { InputError } from '../../model/problem.ts';
import type { Result } from '../compositions/api.ts';
import type { Context } from '../compositions/context.ts';
import { keyOfReference } from '../compositions/dependencies.ts';
import { releaseOf, shareOf, tenantSite } from '../compositions/request.ts';
import { isSealed, sealedLedger } from '../compositions/seal.ts';
import type { Order, Output } from '../compositions/track.ts';
import { reworded } from '../compositions/wording.ts';
import { withRemote } from './git-access.ts';
import { desiredOf, targetNamespaceOf } from './output.ts';

/** No commit can hold a file there. */
const INLINE_VALUES = '.git/spec.git.helm.values';
const MOST_RESULTS = 20;

/** Renders a commit as the command line renders a folder, with Applications followed. It reads as the tenant. */
export function gitOutput(context: Context, { composition, record, stop }: Order): Promise<Output> {
  const { git, adopt, allowEmpty } = composition.spec;
  const { path: stated, helm } = git!;
  const path = posix.join('.', stated);
  return withRemote(context, composition, async (remote, scratch) => {
    const root = join(scratch, 'repository');
    mkdirSync(root);
    record.commit = await remote.checkOut(root);
    if (helm?.values) writeFileSync(join(root, INLINE_VALUES), toJsonText(helm.values));
    const files = (helm?.valueFiles ?? []).map((file) => posix.join(file.startsWith('/') ? '.' : path, file));
    const source = {
      ...{ root, confined: true, follow: true },
      // `-` alone would be standard input.
      paths: [`./${path}`],
      namespace: targetNamespaceOf(composition),
      release: releaseOf(composition).name,
      values: [...files, ...(helm?.values ? [INLINE_VALUES] : [])],
      set: helm?.set,
    };
    const finish = ({ entries, rules }: Desired): Desired => {
      if (!allowEmpty && !entries.some(({ object, virtual }) => !virtual && isWritten(object))) {
        throw new InputError(`${path} has no objects at this commit. Set spec.allowEmpty if that is meant.`);
      }
      return desiredOf(entries, rules, composition, context.part);
    };
    const ledger = async (): Promise<Ledger | undefined> => {
      const track = context.tracks.get(keyOfReference(composition.metadata));
      return track && isSealed(context, track) ? sealedLedger(context, track) : undefined;
    };
    const site = await tenantSite(context, composition);
    const options = { order: 'declared' as const, adopt, signal: stop.signal, finish, ledger };
    const { request, warnings } = await requestFromSource(site, context.part.stackOf(composition), source, options);
    const { desired, generated, referencedSecrets } = request;
    const predecessor = request.predecessor && shareOf(request.predecessor, context, composition);
    const results = [
      ...warnings.map((message): Result => ({ message: reworded(message), severity: 'warning' })),
      ...(generated ?? []).map(({ object, path: field }): Result => {
        return { message: `${field.join('.')} of ${fullNameOf(object)} keeps its generated value.`, severity: 'info' };
      }),
    ];
    return {
      desired,
      results: results.slice(0, MOST_RESULTS),
      fromCluster: { predecessor, generated, referencedSecrets },
    };
  });
}
