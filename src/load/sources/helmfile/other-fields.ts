// The fields of a helmfile that Tideway does not carry out. Each is harmless, or is named.
import { problemAt } from '../../../model/problem.ts';
import { didYouMean } from '../../../model/spelling.ts';
import { AT, type Located } from './parse-state.ts';
import type { StateFiles } from './state-files.ts';

function setOf(words: string): ReadonlySet<string> {
  return new Set(words.trim().split(/\s+/));
}

/** These change neither the objects nor their order. */
const HARMLESS = setOf(`
  description historyMax cleanupOnFail skipDeps skipRefresh suppressDiff suppressOutputLineRegex diffArgs templateArgs
  disableValidation disableValidationOnInstall disableOpenAPIValidation disableAutoDetectedKubeVersionForDiff unitTests
  waitRetries syncReleaseLabels keyring missingFileHandlerConfig helmBinary kustomizeBinary llm filepath
  trackTimeout trackLogs trackKinds skipKinds trackResources trackFailOnError kubedogQPS kubedogBurst helmStuckGrace`);

/** These say how to write or to download. A deploy does that in Tideway's own way, and says so. */
const REPLACED = setOf(`
  atomic rollbackOnFailure force forceConflicts takeOwnership recreatePods updateStrategy serverSide cascade timeout
  deleteTimeout insecureSkipTLSVerify skipTLSVerify username password passCredentials caFile certFile keyFile
  registryConfig managed`);

/** These change the objects, or run something beside them. */
const UNSUPPORTED = setOf(`
  hooks secrets jsonPatches strategicMergePatches transformers dependencies forceNamespace adopt postRenderer
  postRendererArgs verify verifyTemplate conditionTemplate enableDNS reuseValues env args syncArgs chart chartPath
  directory forceGoGetter inherits`);

function isSet(value: unknown): boolean {
  if (Array.isArray(value)) return value.length > 0;
  return typeof value === 'string' ? !/^(|false|no|off)$/i.test(value) : Boolean(value);
}

/** A check lists an unsupported field as unread. A deploy refuses it, since the result would not be helmfile's. */
export function noteOtherFields(
  part: Located<object>,
  { known }: { readonly known: ReadonlySet<string> },
  subject: string,
  { messages, context }: StateFiles,
): void {
  const { lenient, live } = context.options;
  for (const [key, value] of Object.entries(part)) {
    if (HARMLESS.has(key) || !isSet(value) || (known.has(key) && !REPLACED.has(key))) continue;
    const origin = part[AT](key);
    if (REPLACED.has(key)) {
      const message = `${subject} sets ${key}, which has no effect under Tideway.`;
      if (live) messages.warnings.push({ code: 'unsupported-field', message, origin });
      continue;
    }
    const why = UNSUPPORTED.has(key) ? 'support' : `know${didYouMean(key, [...known, ...UNSUPPORTED, ...REPLACED])}`;
    const message = `${subject} sets ${key}, which Tideway does not ${why}`;
    if (lenient) messages.unread.push({ code: 'unsupported-field', message: message.replace(/(?<!\?)$/, '.'), origin });
    else messages.problems.push(problemAt(origin, message.replace(/^The /, 'the ')));
  }
}
