//! Public IDs, and their types for serde.

use std::collections::BTreeMap;
use std::{env, iter, panic};

use idgen::public::{Codec, DecodeError};
use serde_json::{json, Value};

const KEY: &str = "000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f";
const OTHER_KEY: &str = "6777664E873A122A279B29985B9C41C9D20CC4A8B5168ED5ADDD7B8E807FED74";
const USER_1: &str = "user_3effpnk8s1mcewvtb7efwb58e2";
const ORDER_1: &str = "order_01sbqz4g0ngp3g8bxe72jnw0y4";

idgen::public_id!(UserId, "user", [KEY]);

fn users(keys: &[&str]) -> Codec {
    Codec::new("user", keys).unwrap()
}

fn seeded_ids() -> impl Iterator<Item = u64> {
    let next = |id: &u64| Some(id.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1));
    iter::successors(Some(u64::MAX), next)
}

#[test]
fn it_gives_the_known_answers() {
    let answers: Vec<Value> =
        serde_json::from_str(include_str!("../../../protocol/public-ids.json")).unwrap();
    assert!(!answers.is_empty());
    for answer in answers {
        let [key, prefix, id, text] =
            ["key", "prefix", "id", "text"].map(|name| answer[name].as_str().unwrap());
        let (codec, id) = (Codec::new(prefix, [key]).unwrap(), id.parse().unwrap());
        assert_eq!(codec.encode(id), text);
        assert_eq!(codec.decode(text), Ok(id));
    }
}

#[test]
fn decoding_inverts_encoding() {
    let codec = users(&[KEY]);
    for id in seeded_ids().take(1000) {
        assert_eq!(codec.decode(&codec.encode(id)), Ok(id));
    }
}

#[test]
fn no_change_of_one_character_is_accepted() {
    let codec = users(&[KEY]);
    for text in seeded_ids().take(4).map(|id| codec.encode(id)) {
        for place in 0..text.len() {
            let (before, from_place) = text.split_at(place);
            let after = &from_place[1..];
            assert!(codec.decode(&format!("{before}{after}")).is_err());
            for other in ('\0'..='\x7f').chain(['é', '０']) {
                for changed in [after, from_place].map(|rest| format!("{before}{other}{rest}")) {
                    assert_eq!(codec.decode(&changed).is_ok(), changed == text, "{changed}");
                }
            }
        }
    }
}

#[test]
fn each_refusal_has_its_kind() {
    let codec = users(&[KEY]);
    assert_eq!(codec.decode(ORDER_1), Err(DecodeError::WrongPrefix));
    assert_eq!(codec.decode(&ORDER_1.replace("order", "user")), Err(DecodeError::WrongTag));
    let (upper, too_high) = (USER_1.to_uppercase(), USER_1.replace("_3", "_b"));
    for text in ["", "1", "user_", &USER_1[4..], &upper, &too_high, &format!("{USER_1}\n")] {
        assert_eq!(codec.decode(text), Err(DecodeError::Malformed), "{text:?}");
    }
}

#[test]
fn the_first_key_encodes_and_all_decode() {
    let rotated = users(&[OTHER_KEY, KEY]);
    assert_eq!(rotated.encode(1), "user_0q60e0nsa3sy4a71tc942h2h9w");
    assert_eq!(rotated.decode(USER_1), Ok(1));
    assert_eq!(users(&[OTHER_KEY]).decode(USER_1), Err(DecodeError::WrongTag));
}

#[test]
fn bad_settings_are_refused_and_no_key_is_shown() {
    for bad in [&KEY[1..], &format!("{KEY}0"), &KEY.replace("00", "+0"), ""] {
        let message = Codec::new("user", [OTHER_KEY, bad]).unwrap_err().to_string();
        assert!(message.starts_with("key 2 in") && !message.contains(&KEY[8..16]), "{message}");
    }
    for prefix in ["", "User", "_user", "user_", "user1", &"u".repeat(64), KEY] {
        let message = Codec::new(prefix, [KEY]).unwrap_err().to_string();
        assert!(message.contains("prefix") && !message.contains(KEY), "{message}");
    }
    assert_eq!(format!("{:?}", users(&[KEY])), r#"Codec { prefix: "user", .. }"#);
}

#[test]
fn a_type_is_its_public_id_to_serde() {
    let friends = BTreeMap::from([(UserId(1), vec![Some(UserId(1)), None])]);
    let sent = json!({ USER_1: [USER_1, null] });
    assert_eq!(serde_json::to_value(&friends).unwrap(), sent);
    assert_eq!(serde_json::from_value::<BTreeMap<_, _>>(sent).unwrap(), friends);
    for wrong in [json!(1), json!("1"), json!(ORDER_1), json!(USER_1.replace("e2", "e3"))] {
        assert!(serde_json::from_value::<UserId>(wrong).unwrap_err().is_data());
    }
}

/// One test holds all that concerns the environment, which the others share.
#[test]
fn keys_come_from_the_environment_and_their_lack_is_no_validation_error() {
    idgen::public_id!(Early, "user");
    idgen::public_id!(Late, "user");
    env::remove_var("IDGEN_PUBLIC_KEYS");
    assert!(Early::codec().unwrap_err().to_string().starts_with("IDGEN_PUBLIC_KEYS holds no key"));
    assert!(panic::catch_unwind(|| serde_json::from_value::<Early>(json!(USER_1))).is_err());

    env::set_var("IDGEN_PUBLIC_KEYS", format!(" {OTHER_KEY},\n{OTHER_KEY} {KEY}\r\n"));
    assert_eq!(USER_1.parse(), Ok(Late(1)));
    assert_eq!(Late(1).to_string(), users(&[OTHER_KEY]).encode(1));
}
