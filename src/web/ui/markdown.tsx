import type { ReactElement, ReactNode } from "react";
import ReactMarkdown, { type Components } from "react-markdown";
import remarkGfm from "remark-gfm";
import { Code } from "./code.tsx";

/** Only external links are clickable, so that an agent's text cannot navigate the app itself. */
export function Link({ href, children }: { href?: string; children?: ReactNode }): ReactNode {
  if (!href || !/^(https?|mailto):/i.test(href)) return <span title={href}>{children}</span>;
  return (
    <a href={href} title={href} target="_blank" rel="noreferrer">
      {children}
    </a>
  );
}

const standard: Components = {
  a: Link,
  // Images are not loaded, as that would tell their server what the user is reading.
  img: ({ src, alt }) => <Link href={src}>{alt || src}</Link>,
  input: ({ checked }) => (checked ? "☑" : "☐"),
  pre({ children }) {
    const { className, children: text = "" } = (children as ReactElement<{ className?: string; children?: string }>)
      .props;
    const language = className?.replace("language-", "");
    const code = text.replace(/\n$/, "");
    return language === "diff" ? <Code text={code} isPatch /> : <Code text={code} language={language} />;
  },
};

export default function Markdown({ text, components }: { text: string; components?: Components }): ReactElement {
  return (
    <div className="prose">
      <ReactMarkdown remarkPlugins={[remarkGfm]} components={{ ...standard, ...components }}>
        {text}
      </ReactMarkdown>
    </div>
  );
}
