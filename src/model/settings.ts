export interface Settings {
  readonly argocd: {
    /** Major and minor, as in `[3, 4]`. */
    readonly version: readonly [number, number];
    /** Globs over `group/Kind`: the kinds with a custom health check. Absent if no configuration was found. */
    readonly healthChecks?: readonly string[];
    /** Set if the health check for Applications also reads whether they are synced. */
    readonly awaitsSync?: true;
  };
  readonly helm: {
    readonly version: 3 | 4;
    readonly wait: 'watcher' | 'legacy' | 'none';
    readonly waitForJobs: boolean;
  };
}

export const DEFAULT_SETTINGS: Settings = {
  argocd: { version: [3, 4] },
  helm: { version: 4, wait: 'watcher', waitForJobs: false },
};
