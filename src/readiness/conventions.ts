// The words that operators use in a status. An operator that means something else by them needs a rule in rules/.

export type Meaning =
  /** The object works. */
  | 'good'
  /** A step on the way has been passed. Alone, it does not show that the object works. */
  | 'step'
  /** The operator is at work. */
  | 'busy'
  /** Something is wrong, and may heal by itself. */
  | 'bad'
  /** The object or a feature is switched off or optional. */
  | 'off';

/** Names are split into words, so `ready` covers `Ready`, `PodsReady`, `example.com/app-ready` and `READY_TO_USE`. */
const WORDS: Readonly<Record<Meaning, string>> = {
  bad: `fail failed failing failure failures error errors errored err erred erroneous fatal fault faulted faulty broken
    degraded unhealthy unready unavailable unreachable unsuccessful unschedulable unsupported unauthorized unresolved
    unsynced unbound invalid misconfigured rejected denied refused forbidden conflict conflicted aborted abort
    canceled cancelled stalled stuck blocked terminal timeout timedout exceeded expired revoked crash crashed
    backoff lost missing down offline dead disconnected outofsync violation violated noncompliant incompatible
    inconsistent insufficient critical red impaired problem exception rollback rolledback notfound orphan
    orphaned fallback killed unstable incomplete partially abnormal warn unable cannot terminated exhausted`,
  busy: `pending new waiting wait queued inprogress progressing reconciling processing creating provisioning
    initializing initialising starting restarting deploying installing configuring preparing updating upgrading
    applying scaling resizing rolling syncing migrating restoring recovering retrying issuing deleting terminating`,
  off: `paused suspended stopped hibernated hibernating disabled inactive skipped unmanaged notrequired notneeded
    notconfigured notenabled notapplicable notactive limited updateavailable upgradeavailable`,
  good: `ready available healthy succeeded success successful successfully complete completed done finished running
    active online up ok green normal operational stable serving established connected reachable bound attached
    synced synchronized insync uptodate reconciled applied deployed installed provisioned programmed accepted admitted
    issued released resolved compliant valid enforced working listening streaming watching passed`,
  step: `created initialized initialised started scheduled submitted configured validated verified registered approved
    generated updated enabled`,
};

export const CONVENTIONS = {
  /** Conditions that speak for the whole object, the strongest first. */
  summaryConditions: ['Ready', 'Available', 'Succeeded', 'Healthy'],
  /** Conditions that hold the object when they are False, even beside a true summary. */
  vetoConditions:
    /^(Ready|Available|Succeeded|Healthy|Synced|Reconciled|ReconcileSuccess|Installed|Accepted|Programmed)$/,
  /** Conditions that are False on an object which is merely idle, or has not ended. */
  activityConditions: /^(Active|Running|Completed?|Done|Finished)$/,
  /** Conditions by which an operator says that it has given up. */
  terminalConditions: /^(Stalled|(\w+\.)?Terminal)$/,
  /** The fields that hold the state of the whole object. */
  mainStateFields: /^(current |cluster |overall )?(phase|state|status|health)( status)?$/,
  /** The fields that hold the state of a part or an aspect. */
  stateFields: /\b(phase|state|status|health|stage|result|compliant)$/,
  errorFields: /\b(error|errors|err|(error|err|failure) (message|messages|msg|reason))$/,
  /** How a message starts if it reports an error. */
  errorMessages: /^(failed|error|unable|cannot|could not|invalid)\b/i,
  /** The flags that must be true. Others, such as `active` and `completed`, are false on many objects that work. */
  requiredFlags: /\b(ready|healthy|available|synced|applied|valid|succeeded|success)\b/,
  /** The conditions for a first stage, which some operators never clear. */
  firstStageConditions: /^(initiali|creat|provision|start)/i,
  /** The fields that tell of the past, which may be long over. */
  pastFields: /^(last|latest|previous|prev|recent)\b/,
  /** The fields that tell of the operator's latest work on the object itself. */
  lastAttemptFields: /^(last|latest) (operation|reconcile|reconciliation|sync|update|error)\b|^(message|reason)$/,
  /** The states that are not the goal, although they hold no busy or bad word. */
  passingStates: /^(unknown|submitted|\w+ing)\b|\bnot\b/,
  /** The fields that hold no present state of the object: wishes, records, and copies of other objects. */
  ignoredFields:
    /^(desired|target|requested|expected|next|deprecated|at provider)\b|\b(spec|template|config|history|events)$/,
  generationFields: /^(last )?(observed|reconciled|synced|evaluated|processed) generation$/,
  readyCounts: /^(number |current |updated )?(ready|available|healthy)( (replicas|instances|nodes|members|pods))?$/,
  unreadyCounts: /^(number )?(unavailable|unready|unhealthy|degraded)\b/,
  wantedCounts: /^(desired|expected)( (replicas|instances|nodes|members|pods|machines|number scheduled))?$/,
  sizeFields: ['replicas', 'instances', 'size'],
  /** The kinds that run to an end, so that `Running` is not yet ready and a Failed condition is final. */
  taskKinds: /(?<!Cron|Scheduled|Scaled|Session)(Run|Job|Workflow|Experiment|Backup|Restore|Migration)$/,
} as const;

const MEANINGS = new Map(
  Object.entries(WORDS).flatMap(([meaning, words]) => words.split(/\s+/).map((word) => [word, meaning as Meaning])),
);
const NEGATIONS = new Set(['no', 'not', 'non', 'without']);
/** These words mean something else within a name, as in `SettingUp`, `ScaledDown` and `NewReplicaSetAvailable`. */
const ONLY_ALONE = new Set(['up', 'down', 'new', 'red', 'green']);
const OPPOSITES: Partial<Record<Meaning, Meaning>> = { good: 'bad', step: 'busy', bad: 'step', busy: 'step' };
/** The most words that one entry of the table joins, as in `UpToDate`. */
const LONGEST_PHRASE = 3;
const LONGEST_NAME = 120;

/** A name in lower case, with a space between its words. */
export function wordsOf(name: string): string {
  return name
    .slice(0, LONGEST_NAME)
    .replace(/([a-z\d])(?=[A-Z])|([A-Z])(?=[A-Z][a-z])/g, '$1$2 ')
    .toLowerCase()
    .replace(/[^a-z\d]+/g, ' ')
    .trim();
}

/** The meaning of a state or a reason. The worst word decides, as in `WaitingForReady` and `CompletedWithErrors`. */
export function meaningOfValue(value: string): Meaning | undefined {
  const meanings = meaningsIn(value);
  return (['bad', 'busy', 'off', 'good', 'step'] as const).find((meaning) => meanings.includes(meaning));
}

/** The meaning of a condition or a flag when it is true. The last known word decides, as in `FailureDomainsReady`. */
export function meaningOfType(type: string): Meaning | undefined {
  const name = type.slice(type.lastIndexOf('/') + 1);
  const meanings = meaningsIn(name);
  // In `FailedToBeReady` and `WaitingForReady`, what follows the first word is only what it is about.
  return /^(failed|waiting) /.test(wordsOf(name)) ? meanings[0] : meanings.at(-1);
}

function meaningsIn(name: string): Meaning[] {
  const words = wordsOf(name).split(' ');
  const meanings: Meaning[] = [];
  let isNegated = false;
  while (words.length > 0) {
    let length = LONGEST_PHRASE;
    while (length > 1 && !MEANINGS.has(words.slice(0, length).join(''))) length--;
    const phrase = words.splice(0, length).join('');
    const meaning = ONLY_ALONE.has(phrase) && wordsOf(name) !== phrase ? undefined : MEANINGS.get(phrase);
    if (meaning) meanings.push(isNegated ? (OPPOSITES[meaning] ?? 'step') : meaning);
    isNegated = NEGATIONS.has(phrase) || (isNegated && !meaning);
  }
  return meanings;
}
