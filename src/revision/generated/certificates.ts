import { createPrivateKey, createPublicKey, X509Certificate } from 'node:crypto';
import { groupBy, pushTo } from '../../model/collections.ts';

/** A generated certificate or key, and what the cluster has in its place. Both are plain PEM. */
interface GeneratedPem {
  readonly fresh: string;
  readonly live: string | undefined;
  readonly isRotated: boolean;
}

export type Renewal = 'rotated' | 'missing' | 'expiring' | 'changed' | 'mismatched';

const DAY = 86_400_000;
/** A certificate is renewed in the last third of its life, but no earlier than this before it expires. */
const LONGEST_NOTICE = 30 * DAY;

interface Parsed {
  readonly certificate?: X509Certificate;
  readonly publicKey?: string;
}

/**
 * Says which must be renewed, and why. A certificate, its key, its CA and the CA's other certificates work only
 * together, so they are renewed together. `fixed` are the certificates and keys that all renders agree on.
 */
export function renewalsOf(
  generated: readonly GeneratedPem[],
  fixed: readonly string[],
  now: number,
): Map<GeneratedPem, Renewal> {
  const members = generated.map((pem) => ({ pem, fresh: parse(pem.fresh), live: parse(pem.live) }));
  const constants = fixed.map(parse).map((parsed) => ({ pem: undefined, fresh: parsed, live: parsed }));
  const byKey = groupBy([...members, ...constants], ({ fresh }) => fresh.publicKey);
  const bySubject = groupBy([...members, ...constants], ({ fresh }) => fresh.certificate?.subject);
  const renewals = new Map<GeneratedPem, Renewal>();
  const related = new Map<GeneratedPem, GeneratedPem[]>();
  for (const { pem, fresh, live } of members) {
    const sameKey = fresh.publicKey ? byKey.get(fresh.publicKey)! : [];
    const named = (fresh.certificate && bySubject.get(fresh.certificate.issuer)) ?? [];
    const issuers = named.filter((other) => isSignedBy(fresh, other.fresh));
    for (const other of [...sameKey, ...issuers].flatMap((each) => each.pem ?? [])) {
      pushTo(related, pem, other);
      pushTo(related, other, pem);
    }
    const fits =
      sameKey.every((other) => !other.live.publicKey || other.live.publicKey === live.publicKey) &&
      issuers.every((other) => !other.live.certificate || isSignedBy(live, other.live));
    const reason = reasonFor(pem, fresh, live, now) ?? (fits ? undefined : 'mismatched');
    if (reason) renewals.set(pem, reason);
  }
  // A Map's iterator also visits what is added meanwhile.
  for (const [pem, reason] of renewals) {
    for (const other of related.get(pem) ?? []) if (!renewals.has(other)) renewals.set(other, reason);
  }
  return renewals;
}

/** PEM without the indentation or the escapes of the file that it stands in. */
export function plainPem(text: string): string {
  return text.replace(LINE_BREAK, '\n');
}

/** Plain PEM with the line breaks that `model` has. */
export function pemLike(model: string, plain: string): string {
  const lineBreak = model.match(LINE_BREAK)?.[0] ?? '\n';
  return plain.replaceAll('\n', () => lineBreak);
}

const LINE_BREAK = /(?:\r?\n|(?:\\+r)?\\+n)(?:\s|\\+n)*/g;

function reasonFor(pem: GeneratedPem, fresh: Parsed, live: Parsed, now: number): Renewal | undefined {
  if (pem.isRotated) return 'rotated';
  if (pem.live === undefined) return 'missing';
  const [ours, theirs] = [fresh.certificate, live.certificate];
  if (!ours || !theirs) {
    const typeOf = ({ certificate, publicKey }: Parsed): unknown => certificate ?? publicKey?.split(':')[0];
    return typeOf(fresh) === typeOf(live) ? undefined : 'changed';
  }
  const left = Date.parse(theirs.validTo) - now;
  if (left <= Math.min(lifetimeOf(theirs) / 3, LONGEST_NOTICE)) return 'expiring';
  const isSameLifetime = Math.abs(lifetimeOf(ours) - lifetimeOf(theirs)) < DAY / 2;
  return isSameLifetime && namesOf(ours) === namesOf(theirs) ? undefined : 'changed';
}

function lifetimeOf({ validFrom, validTo }: X509Certificate): number {
  return Date.parse(validTo) - Date.parse(validFrom);
}

function namesOf({ subject, issuer, subjectAltName = '', ca }: X509Certificate): string {
  return JSON.stringify([subject, issuer, subjectAltName.split(', ').sort(), ca]);
}

function isSignedBy({ certificate }: Parsed, issuer: Parsed): boolean {
  return !!certificate && !!issuer.certificate && certificate.verify(issuer.certificate.publicKey);
}

function parse(pem: string | undefined): Parsed {
  if (!pem) return {};
  try {
    const certificate = pem.startsWith('-----BEGIN CERTIFICATE') ? new X509Certificate(pem) : undefined;
    const key = certificate?.publicKey ?? createPublicKey(createPrivateKey(pem));
    const der = key.export({ type: 'spki', format: 'der' });
    return { certificate, publicKey: `${key.asymmetricKeyType}:${der.toString('base64')}` };
  } catch {
    // What cannot be parsed is kept like any other random text.
    return {};
  }
}
