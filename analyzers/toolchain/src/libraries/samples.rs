//! Small ELF files, archives and fat binaries, made by hand so that tests need no compiler.

/// `?` marks a weak symbol, and `!` an undefined one.
pub struct Sample<'a> {
    pub is_shared: bool,
    pub symbols: &'a [&'a str],
    pub needed: &'a [&'a str],
    pub fatbin: &'a [u8],
}

/// Little-endian fields, each a value and its size.
fn fields(values: &[(usize, usize)]) -> Vec<u8> {
    values.iter().flat_map(|(value, size)| value.to_le_bytes().into_iter().take(*size)).collect()
}

pub fn object(symbols: &[&str]) -> Vec<u8> {
    Sample { is_shared: false, symbols, needed: &[], fatbin: &[] }.bytes()
}

pub fn shared(symbols: &[&str], needed: &[&str]) -> Vec<u8> {
    Sample { is_shared: true, symbols, needed, fatbin: &[] }.bytes()
}

impl Sample<'_> {
    pub fn bytes(&self) -> Vec<u8> {
        let mut strings = b"\0__nv_relfatbin\0".to_vec();
        let mut add = |text: &str| {
            strings.extend(text.bytes().chain([0]));
            strings.len() - text.len() - 1
        };

        let mut symbols = vec![0; 24];
        for symbol in self.symbols {
            let binding = if symbol.contains('?') { 0x22 } else { 0x12 };
            let name = add(symbol.trim_start_matches(['?', '!']));
            symbols.extend(fields(&[
                (name, 4),
                (binding, 2),
                (usize::from(!symbol.contains('!')), 2),
                (0, 8),
                (0, 8),
            ]));
        }

        let dynamic: Vec<_> = self.needed.iter().flat_map(|name| fields(&[(1, 8), (add(name), 8)])).collect();
        let sections = [
            (0, 3, &strings[..]),
            (0, if self.is_shared { 11 } else { 2 }, &symbols),
            (0, 6, &dynamic),
            (1, 1, self.fatbin),
        ];
        let (mut body, mut table) = (Vec::new(), vec![0; 64]);

        for (name, kind, data) in sections {
            table.extend(fields(&[
                (name, 4),
                (kind, 4),
                (0, 8),
                (0, 8),
                (64 + body.len(), 8),
                (data.len(), 8),
                (1, 4),
                (0, 4),
                (1, 8),
                (0, 8),
            ]));
            body.extend(data);
        }

        let kind = if self.is_shared { 3 } else { 1 };
        let header = fields(&[
            (kind, 2),
            (62, 2),
            (1, 4),
            (0, 8),
            (0, 8),
            (64 + body.len(), 8),
            (0, 4),
            (64, 2),
            (0, 4),
            (64, 2),
            (5, 2),
            (1, 2),
        ]);
        [b"\x7fELF\x02\x01\x01\0\0\0\0\0\0\0\0\0".to_vec(), header, body, table].concat()
    }
}

pub fn archive(members: &[(&str, Vec<u8>)]) -> Vec<u8> {
    let member = |(name, data): &(&str, Vec<u8>)| {
        let header =
            format!("{:<16}{:<12}{:<6}{:<6}{:<8}{:<10}`\n", format!("{name}/"), 0, 0, 0, 644, data.len());
        [header.as_bytes(), data, &b"\n"[..data.len() % 2]].concat()
    };
    b"!<arch>\n".iter().copied().chain(members.iter().flat_map(member)).collect()
}

/// An object whose relocatable code for `sm_80` has these symbols, packed as nvcc packs it.
pub fn device_object(symbols: &[&str]) -> Vec<u8> {
    let cubin = object(symbols);
    let packed = lz4_flex::block::compress(&cubin);
    let entry = fields(&[
        (2, 4),
        (64, 4),
        (packed.len(), 8),
        (packed.len(), 8),
        (0, 4),
        (80, 4),
        (0, 8),
        (0x2000, 8),
        (0, 8),
        (cubin.len(), 8),
    ]);
    let fatbin =
        [fields(&[(0xBA55_ED50, 4), (1, 2), (16, 2), (64 + packed.len(), 8)]), entry, packed].concat();
    Sample { is_shared: false, symbols: &["!__cudaRegisterLinkedBinary_1"], needed: &[], fatbin: &fatbin }
        .bytes()
}
