// An update applies what an install does, so it can meet the same cause again.
import { isFault } from '../phases/symptoms.ts';
import type { Finding } from './finding.ts';

const ALSO: Readonly<Record<string, string>> = { deadlock: 'cannot finish', race: 'can stick for good' };

/**
 * Returns the finding of the install that has the cause of this finding of the update, if the install has all of it.
 * That is a fault, or else the same advice.
 */
export function installFindingOf(update: Finding, all: readonly Finding[]): Finding | undefined {
  const { phase, kind, code, signatures, applicationHealth } = update;
  if (phase !== 'update') return undefined;
  const among = (test: (install: Finding) => boolean): Finding | undefined => {
    const candidates = all.filter((one) => one.phase === 'install' && one.change !== 'fixed' && test(one));
    const matches = signatures.map((signature) =>
      candidates.find((one) => one.signatures.includes(signature.replace(phase, 'install'))),
    );
    return matches.includes(undefined) ? undefined : matches[0];
  };
  return (
    among(isFault) ??
    among((one) => one.kind === kind && one.code === code && one.applicationHealth === applicationHealth)
  );
}

/** Makes one finding of a finding of the install and those of the update that repeat it. */
export function withUpdate(install: Finding, inUpdate: readonly Finding[]): Finding {
  const [update] = inUpdate;
  if (!update) return install;
  return { ...install, message: jointMessage(install, update), byPhase: [install, ...inUpdate] };
}

function jointMessage(install: Finding, update: Finding): string {
  if (!isFault(install)) return `${install.message}, and the same holds for the update`;
  return update.kind === install.kind && install.message.startsWith(install.phase)
    ? install.message.replace(install.phase, 'install and update')
    : `${install.message}, and the update ${ALSO[update.kind]}`;
}

/** Undoes `withUpdate`. What was added to the one finding since, such as its help, goes to each. */
export function perPhase<T extends Finding>(finding: T): T[] {
  const { byPhase, help, fix, accepted, change } = finding;
  return byPhase?.map((own) => ({ ...finding, ...own, help, fix, accepted, change })) ?? [finding];
}
