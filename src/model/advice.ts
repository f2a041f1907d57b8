/** What a user can do about a refusal. The CLI words it with flags, and the controller with a Composition's fields. */
export type Advice =
  | { readonly code: 'adopt' | 'allow-empty' | 'force' | 'root' }
  | { readonly code: 'allow-delete'; readonly kinds: readonly string[] }
  | { readonly code: 'destination'; readonly cluster: string | undefined };

/** Puts advice into words that fit the place where `adviseFlags` has them. */
export type Advise = (advice: Advice) => string;

/** The wording of the CLI, which is the default. */
export function adviseFlags(advice: Advice): string {
  switch (advice.code) {
    case 'adopt':
      return 'pass --adopt';
    case 'allow-delete':
      return `Pass --allow-delete ${advice.kinds.join(',')}`;
    case 'allow-empty':
      return 'Pass --allow-empty if the stack is to have none.';
    case 'force':
      return 'Pass --force to delete it with them';
    case 'destination':
      return `Say which context that is with --destination ${advice.cluster}=CONTEXT.`;
    case 'root':
      return "; give the repository's folder with --root";
  }
}
