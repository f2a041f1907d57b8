/** The script and styles of src/web/browser/, as scripts/bundle-page.js builds them. */
declare module 'tideway:page' {
  export const script: string;
  export const styles: string;
}
