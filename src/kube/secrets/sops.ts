import { findText, isRecord, type Json, type Path } from '../../model/json.ts';
import { nameOf, originOf, type Manifest } from '../../model/object.ts';
import { problemAt, type Problem } from '../../model/problem.ts';

/** SOPS writes every encrypted value in this form, in all of its file formats. */
const CIPHERTEXT = /ENC\[AES256_GCM,data:[\w+/=]*,iv:[\w+/=]+,tag:/;
const FLUX_DECRYPT = 'kustomize.toolkit.fluxcd.io/decrypt';
const BASE64 = /^[A-Za-z0-9+/=\s]{40,}$/;

/** Whether a text holds a value that SOPS encrypted, as it is or in base64. */
export function holdsCiphertext(text: string): boolean {
  return (
    CIPHERTEXT.test(text) || (BASE64.test(text) && CIPHERTEXT.test(Buffer.from(text, 'base64').toString('latin1')))
  );
}

export function findCiphertext(value: Json | undefined): Path | undefined {
  return findText(value, holdsCiphertext);
}

/** The path of the first value of a manifest that has to be decrypted before the manifest is applied. */
export function encryptedFieldOf({ body, kind, annotations }: Manifest): Path | undefined {
  // An operator decrypts a SopsSecret in the cluster, and a CRD may quote ciphertext as an example.
  if (kind === 'SopsSecret' || kind === 'CustomResourceDefinition') return undefined;
  if (annotations[FLUX_DECRYPT]?.toLowerCase() === 'disabled') return undefined;
  return findCiphertext(body) ?? (isRecord(body.sops) ? ['sops'] : undefined);
}

/** Tideway decrypts nothing, so an encrypted manifest cannot be applied. */
export function ciphertextProblems(manifest: Manifest): Problem[] {
  const path = encryptedFieldOf(manifest);
  if (!path) return [];
  const at = originOf({ object: manifest, path });
  const remedy = `decrypt it first, or annotate it with ${FLUX_DECRYPT}: disabled to store the ciphertext`;
  return [problemAt(at, `${nameOf(manifest)} is encrypted with SOPS at ${path.join('.')}; ${remedy}`)];
}
