// An update applies what an install does, so it can meet the same cause again.
import { isFault } from '../phases/symptoms.ts';
import type { Finding } from './finding.ts';

const ALSO: Readonly<Record<string, string>> = { deadlock: 'cannot finish', race: 'can stick for good' };

/** Returns the fault of the install that has the cause of this finding of the update, if the install has all of it. */
export function installFaultOf({ phase, signatures }: Finding, all: readonly Finding[]): Finding | undefined {
  if (phase !== 'update') return undefined;
  const faults = all.filter((one) => one.phase === 'install' && isFault(one) && one.change !== 'fixed');
  const matches = signatures.map((signature) =>
    faults.find((one) => one.signatures.includes(signature.replace(phase, 'install'))),
  );
  return matches.includes(undefined) ? undefined : matches[0];
}

/** Makes one finding of a fault of the install and those of the update that repeat it. */
export function withUpdate(install: Finding, inUpdate: readonly Finding[]): Finding {
  const [update] = inUpdate;
  if (!update) return install;
  const message =
    update.kind === install.kind && install.message.startsWith(install.phase)
      ? install.message.replace(install.phase, 'install and update')
      : `${install.message}, and the update ${ALSO[update.kind]}`;
  return { ...install, message, byPhase: [install, ...inUpdate] };
}

/** Undoes `withUpdate`. What was added to the one finding since, such as its help, goes to each. */
export function perPhase<T extends Finding>(finding: T): T[] {
  const { byPhase, help, fix, accepted, change } = finding;
  return byPhase?.map((own) => ({ ...finding, ...own, help, fix, accepted, change })) ?? [finding];
}
