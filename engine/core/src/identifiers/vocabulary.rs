//! The words that tell `main.rs` and `example.com` from `self.name` and `done.it`.

use std::sync::LazyLock;

type Vocabulary = LazyLock<foldhash::HashSet<&'static str>>;

/// Those that are more often the name of a field, such as `data` and `key`, are left out.
pub(super) static EXTENSIONS: Vocabulary = LazyLock::new(|| {
    "7z aac apk avi avro bak bash bat bin bmp bz2 c cc cer cfg cjs clj cmake cnf conf cpp crt cs \
     csproj csr css csv cxx dart dat db deb dll dmg doc docx dylib eml env epub erl exe exs flac \
     gguf gif go gradle graphql gz h hcl heic hpp hs htm html ico ics img ini ipynb iso jar java \
     jpeg jpg js json json5 jsonl jsx kt kts lock log lua m4a md mdx mjs mkv mod mov mp3 mp4 msi \
     ndjson nix ods odt ogg onnx p12 parquet patch pcap pdf pem pfx php pkl plist png ppt pptx \
     properties proto ps1 psd pub py pyi rar rb rpm rs rst rtf safetensors scala scss service sh \
     so sock sql sqlite sqlite3 svelte svg swift tar tex tf tfstate tfvars tgz tiff tmp toml ts \
     tsv tsx ttf txt vue war wasm wav webm webp whl woff2 xls xlsm xlsx xml xz yaml yml zig zip \
     zsh zst"
        .split(' ')
        .collect()
});

/// Endings that make a host of two labels.
pub(super) static DOMAINS: Vocabulary = LazyLock::new(|| {
    "ai au biz br ca ch cloud cn co com corp cz de dev dk edu es eu fi fr gg gov hk internal io \
     jp kr lan local localdomain mil mx net nl nz onion org pl ru se sg tv tw ua uk xyz za"
        .split(' ')
        .collect()
});

/// Endings that are everyday words too, and so need more evidence.
pub(super) static WORDLIKE_DOMAINS: Vocabulary = LazyLock::new(|| {
    "app at be example home id in info is it me no online site store tech test to us"
        .split(' ')
        .collect()
});

pub(super) static FOLDERS: Vocabulary = LazyLock::new(|| {
    "api app assets bin components config crates dev dist docs etc home lib mnt node_modules opt \
     packages pkg proc root scripts src srv tests tmp usr var"
        .split(' ')
        .collect()
});

/// Files that have no extension to be known by.
pub(super) static BARE_FILES: Vocabulary = LazyLock::new(|| {
    ".bashrc .dockerignore .editorconfig .env .git .gitattributes .gitconfig .github .gitignore \
     .htaccess .netrc .npmrc .profile .ssh .venv .vimrc .zshrc Caddyfile Dockerfile Gemfile \
     Jenkinsfile Makefile Procfile"
        .split(' ')
        .collect()
});

/// They have the shape of a file or a host, and name neither.
pub(super) static LOOKALIKES: Vocabulary = LazyLock::new(|| {
    "Next.js Node.js Nuxt.js React.js Vue.js console.log node.js process.env".split(' ').collect()
});

/// `UTF-8` has the shape of a ticket.
pub(super) static STANDARDS: Vocabulary = LazyLock::new(|| {
    "AES BSD COVID CRC GMT GPL IEEE ISO LGPL RSA SHA UCS UTC UTF".split(' ').collect()
});

pub(super) fn has_in_any_case(vocabulary: &Vocabulary, word: &str) -> bool {
    if super::letters::has_lower_case(word) {
        // Mixed case is the start of a sentence: "it failed.So we left".
        return vocabulary.contains(word);
    }
    word.len() <= 4 && vocabulary.contains(word.to_ascii_lowercase().as_str())
}
